import { Duration } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { DELIVERY_ALARMS } from '../lib/alerts/delivery/alarms.ts';
import { LATE_SECONDS } from '../lib/alerts/delivery/retry.ts';
import { METRICS, METRICS_NAMESPACE, type StoredSettings } from '../lib/core/settings.ts';
import type { Functions } from './functions.ts';
import type { DeliveryQueues, Queues } from './queues.ts';
import type { ServiceFunction } from './service-function.ts';

const PROBLEM_LINES = [
  "level in ['WARN', 'ERROR', 'FATAL']",
  // Lambda's own reports have no level. A time-out is "timeout"; a crash or a kill for memory is "error" or "failure".
  "record.status in ['timeout', 'error', 'failure']",
];

type AlarmOptions = Partial<cloudwatch.AlarmProps> & { metric: cloudwatch.IMetric };

/** Alarms and a dashboard for the service itself. Every period is CloudWatch's default, five minutes. */
export class Monitoring extends Construct {
  constructor(
    scope: Construct,
    settings: StoredSettings,
    functions: Functions,
    queues: Queues,
    topics: ITopic[],
    delivery?: { queues: DeliveryQueues; deliver: ServiceFunction },
  ) {
    super(scope, 'Monitoring');
    const own = (metricName: string, statistic = cloudwatch.Stats.SUM): cloudwatch.Metric =>
      new cloudwatch.Metric({
        namespace: METRICS_NAMESPACE,
        metricName,
        dimensionsMap: { service: settings.name },
        statistic,
      });
    const { sweep, route, reconcile, apply } = functions;
    const deployed = Object.entries({ sweep, route, reconcile, ...(apply && { apply }) });
    const errors = Object.fromEntries(deployed.map(([name, it]) => [name, it.function.metricErrors()]));
    const age = (id: 'sweep' | 'urgent' | 'followUp'): cloudwatch.Metric =>
      queues[id].metricApproximateAgeOfOldestMessage();
    const deadLetters = queues.deadLetters.metricApproximateNumberOfMessagesVisible();

    const alarm = (id: string, advice: string, props: AlarmOptions): cloudwatch.IAlarm => {
      const alarmName = `${settings.name}-${id}`;
      const created = new cloudwatch.Alarm(this, id, {
        alarmName,
        alarmDescription: advice,
        threshold: 1,
        evaluationPeriods: 1,
        treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
        ...props,
      });
      const actions = topics.map((topic) => new SnsAction(topic));
      created.addAlarmAction(...actions);
      created.addOkAction(...actions);
      // By name, because moto, which the tests deploy to, cannot resolve the dashboard's reference to an alarm.
      return cloudwatch.Alarm.fromAlarmName(created, 'ByName', alarmName);
    };
    const run = (command: string): string =>
      `Run: drift-sync ${command} --stack ${settings.stack} --region ${settings.region}`;
    const late = "Look for throttles on the dashboard, and at the account's Lambda concurrency quota.";

    const alarms = [
      alarm('no-sweep', `No sweep has completed for 10 minutes, so clusters are not watched. ${run('doctor')}`, {
        metric: own(METRICS.sweeps),
        comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
        evaluationPeriods: 2,
        treatMissingData: cloudwatch.TreatMissingData.BREACHING,
      }),
      alarm('failing-passes', `Some clusters have failed to reconcile for 15 minutes. ${run('status')}`, {
        metric: own(METRICS.failedReconciles),
        evaluationPeriods: 3,
      }),
      alarm('function-errors', 'Functions have crashed or timed out for 10 minutes. The dashboard shows their logs.', {
        metric: new cloudwatch.MathExpression({
          expression: `SUM([${Object.keys(errors).join(', ')}])`,
          usingMetrics: errors,
          label: 'Errors',
        }),
        evaluationPeriods: 2,
      }),
      alarm('dead-letters', `A message failed five times. Purge the queue once the cause is gone. ${run('status')}`, {
        metric: deadLetters,
      }),
      alarm('sweep-queue-age', 'Routine reconciles have run 3 minutes late for 10 minutes. Raise sweepConcurrency.', {
        metric: age('sweep'),
        threshold: 180,
        evaluationPeriods: 2,
      }),
      alarm('urgent-queue-age', `A changed cluster has waited 90 seconds for a worker. ${late}`, {
        metric: age('urgent'),
        threshold: 90,
      }),
      alarm('follow-up-queue-age', `A cluster in mid-update has waited 90 seconds for a worker. ${late}`, {
        metric: age('followUp'),
        threshold: 90,
      }),
    ];

    if (delivery) {
      const { incoming, outgoing, unrouted, undelivered } = delivery.queues;
      const cause = `The log of ${settings.name}-deliver names the target and the cause. ${run('doctor --test-alert')}`;
      const larger = (label: string, first: cloudwatch.Metric, second: cloudwatch.Metric): cloudwatch.IMetric =>
        new cloudwatch.MathExpression({
          expression: 'MAX([one, other])',
          usingMetrics: { one: first, other: second },
          label,
        });
      alarms.push(
        alarm(DELIVERY_ALARMS.undelivered, `A message could not be delivered to a target. ${cause}`, {
          metric: larger(
            'Dead letters',
            unrouted.metricApproximateNumberOfMessagesVisible(),
            undelivered.metricApproximateNumberOfMessagesVisible(),
          ),
        }),
        alarm(DELIVERY_ALARMS.late, `A message for a target has waited ${LATE_SECONDS / 60} minutes. ${cause}`, {
          metric: larger(
            'Age',
            incoming.metricApproximateAgeOfOldestMessage(),
            outgoing.metricApproximateAgeOfOldestMessage(),
          ),
          threshold: LATE_SECONDS,
        }),
      );
    }

    const graph = (title: string, left: cloudwatch.IMetric[]): cloudwatch.GraphWidget =>
      new cloudwatch.GraphWidget({ title, left, width: 8 });
    // Each sweep publishes a gauge, so a period holds several. Show the worst: the fewest protected, the most of the rest.
    const fewest = (name: string): cloudwatch.Metric => own(name, cloudwatch.Stats.MINIMUM);
    const most = (name: string): cloudwatch.Metric => own(name, cloudwatch.Stats.MAXIMUM);
    const all = [...deployed.map(([, it]) => it), ...(delivery ? [delivery.deliver] : [])];
    const lambdas = all.map((it) => it.function);
    new cloudwatch.Dashboard(this, 'Dashboard', {
      // Dashboards are global.
      dashboardName: `${settings.name}-${settings.region}`,
      defaultInterval: Duration.hours(12),
      widgets: [
        [
          graph('Clusters by protection', [
            most(METRICS.unprotectedClusters).with({ color: cloudwatch.Color.RED }),
            fewest(METRICS.mirroredClusters).with({ color: cloudwatch.Color.BLUE }),
            fewest(METRICS.gatedClusters).with({ color: cloudwatch.Color.GREEN }),
          ]),
          graph('Open incidents by harm', [
            most(METRICS.criticalIncidents).with({ color: cloudwatch.Color.RED }),
            most(METRICS.warningIncidents).with({ color: cloudwatch.Color.ORANGE }),
          ]),
          graph('Oldest waiting save (seconds)', [most(METRICS.waitingSaveAge)]),
        ],
        [new cloudwatch.AlarmStatusWidget({ title: 'Alarms', alarms, width: 24 })],
        [
          graph('Sweeps completed', [own(METRICS.sweeps)]),
          graph(
            'Patches, and failed and deferred reconciles',
            [METRICS.patches, METRICS.failedReconciles, METRICS.deferredReconciles].map((name) => own(name)),
          ),
          graph('Oldest message (seconds)', [age('sweep'), age('urgent'), age('followUp')]),
        ],
        [
          graph(
            'Errors and throttles',
            lambdas.flatMap((it) => [it.metricErrors(), it.metricThrottles()]),
          ),
          graph('Worker duration (p99)', [functions.reconcile.function.metricDuration({ statistic: 'p99' })]),
          graph('Dead letters', [deadLetters]),
        ],
        [
          new cloudwatch.LogQueryWidget({
            title: 'Warnings and errors',
            logGroupNames: all.map((it) => it.logGroup.logGroupName),
            queryLines: [
              'fields @timestamp, @log, @message',
              `filter ${PROBLEM_LINES.join(' or ')}`,
              'sort @timestamp desc',
            ],
            width: 24,
          }),
        ],
      ],
    });
  }
}
