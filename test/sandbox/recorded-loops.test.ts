/** The sandbox's refresher, copy loop and operator, stepped by hand through what Rancher's own were recorded to do. */
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, it } from 'vitest';
import { updatedOf } from '../../lib/sandbox/cluster-object.ts';
import { CopyLoop } from '../../lib/sandbox/copy-loop.ts';
import { EksModel } from '../../lib/sandbox/eks.ts';
import { awsStateOf, Operator } from '../../lib/sandbox/operator.ts';
import { isApplied, refreshed, refreshWrites } from '../../lib/sandbox/refresher.ts';
import { VirtualClock } from '../../lib/sandbox/virtual-clock.ts';
import sequences from '../fixtures/stored-sequences.json' with { type: 'json' };
import { Scene } from '../support/scene.ts';

const { cases } = JSON.parse(readFileSync('test/fixtures/refresher-cases.json', 'utf8'));

/** As Rancher's types hold it: null is absent, today's `instanceType` cannot be null, and 2.8 lacks two fields. */
function decoded(config, model) {
  const isAbsent = (key, value) =>
    value === null || (model === 'main' ? key === 'instanceType' && value === '' : key === 'ipFamily' || key === 'arm');
  return config ? JSON.parse(JSON.stringify(config, (key, value) => (isAbsent(key, value) ? undefined : value))) : null;
}

function templatesOf({ launchTemplateVersions: versions, nodegroups }): any {
  return {
    describe: (id, number) => versions.find((one) => one.LaunchTemplateId === id && one.VersionNumber === number),
    nameOf: (id) => nodegroups.find(({ launchTemplate }) => launchTemplate?.id === id)?.launchTemplate.name,
  };
}

function replay({ config, aws, rancher }, model) {
  const clock = new VirtualClock(0, 1);
  const templates = templatesOf(aws);
  const eks = new EksModel(aws, clock, templates);
  const around = { clock, eks, templates, model };
  const { phase, managedLaunchTemplateID } = config.status;
  let object: any = {
    metadata: { name: 'c-example', annotations: {} },
    spec: { displayName: config.spec.displayName, eksConfig: config.spec },
    status: {
      appliedSpec: { eksConfig: rancher.applied ?? config.spec },
      conditions: [{ type: 'Updated', status: 'True' }],
      eksStatus: { managedLaunchTemplateID: managedLaunchTemplateID ?? '' },
    },
  };
  const status = { phase, managedTemplateId: managedLaunchTemplateID };
  const operator = new Operator(config.spec, status, around, () => copyLoop.operatorChanged());
  const copyLoop = new CopyLoop({ read: () => object, write: (next) => (object = next) }, operator, around);

  function copy() {
    let ended: { error?: string } | undefined;
    copyLoop.run((error) => (ended = { error }));
    while (!ended) clock.advance(clock.next() - clock.now());
    return ended.error;
  }

  return rancher.steps.map((step) => {
    const [start, callsBefore] = [clock.now(), eks.received.length];
    if (step.spec) object = { ...object, spec: { ...object.spec, eksConfig: step.spec } };
    if (step.do === 'refresh') object = refreshed(object, awsStateOf(around), model, start);
    const error = step.do === 'copy' ? copy() : undefined;
    return {
      do: step.do,
      error,
      blockedSeconds: (clock.now() - start) / 1000,
      spec: decoded(object.spec.eksConfig, model),
      upstream: decoded(object.status.eksStatus.upstreamSpec, model),
      applied: isApplied(object, model),
      updated: { status: updatedOf(object)!.status, message: updatedOf(object)!.message ?? '' },
      phase: operator.status.phase,
      calls: eks.received.slice(callsBefore).map(({ op }) => op),
    };
  });
}

it('has all the recorded cases', () => expect(cases).toHaveLength(45));

describe.each(['v2.8', 'main'])('Rancher %s', (model) => {
  it.each<any>(cases)('$id', (recorded) => {
    const steps = recorded.observed[model].map((step) => ({
      ...step,
      spec: decoded(step.spec, model),
      upstream: decoded(step.upstream, model),
    }));
    expect(replay(recorded, model)).toEqual(steps);
  });
});

it.each([
  ['refresh-three-writes', 'main'],
  ['refresh-one-write', 'v2.11'],
])('stores a refresh in the steps of %s', (id, model: any) => {
  const partsOf = (versions) =>
    versions.slice(1).flatMap((after, index) => {
      const parts = ({ spec, status, metadata }) => ({
        spec,
        view: status.eksStatus.upstreamSpec,
        time: metadata.annotations,
      });
      const [old, next] = [parts(versions[index]), parts(after)];
      return (
        Object.keys(old)
          .filter((key) => !isDeepStrictEqual(old[key], next[key]))
          .join() || []
      );
    });
  const recorded = sequences.cases.find((one) => one.id === id)!.steps.map(({ object }) => object);
  const scene = new Scene();
  scene.rolled();
  const writes = refreshWrites(scene.raw, scene.aws, model, scene.now + 300_000);
  expect(partsOf([scene.raw, ...writes])).toEqual(partsOf(recorded));
});
