/**
 * The alert texts for a problem of the fleet or the service. One cause is one problem, however many clusters it
 * affects.
 */
import { quote } from 'shlex';
import { toFindCause, type AlertKind, type NextStep } from '../core/model/alert.ts';
import { type Problem } from '../core/model/incident.ts';
import { command, count, plain } from '../core/util/text.ts';

interface ProblemWords {
  kind: AlertKind;
  title: string;
  text: string[];
  next: NextStep[];
  /** The title of its all-clear. */
  over: string;
}

const STILL_PROTECTED = 'No cluster has lost its protection. A save in a gated cluster waits.';

export const USER_RETENTION = "Rancher's user retention counts only logins, and the use of a token is none.";

export function toExemptUser(id: string): Required<NextStep> {
  const patch = `'{"disableAfter":"0s","deleteAfter":"0s"}'`;
  return {
    text: "To exempt the user, run this on Rancher's management cluster",
    command: `kubectl patch userattributes.management.cattle.io ${quote(plain(id))} --type merge --patch ${patch}`,
  };
}

function affectedName({ affected }: Problem): string {
  return affected?.count === 1 ? (affected.clusters[0]?.name ?? '') : count(affected?.count ?? 0, 'cluster');
}

function namesOf({ affected }: Problem): string[] {
  if (!affected || affected.count === 1) return [];
  const more = affected.count - affected.clusters.length;
  return [`It affects ${affected.clusters.map(({ name }) => name).join(', ')}${more > 0 ? ` and ${more} more` : ''}.`];
}

function toMendPolicy({ deployed }: Problem, flags: string[]): NextStep {
  const validate = command('policy', 'validate', 'policy.yaml');
  if (deployed) return { text: 'Deploy again with a valid `policy`. To check it first', command: validate };
  return flags.includes('--stack')
    ? { text: 'Store the policy that you want', command: command('policy', 'push', 'policy.yaml', ...flags) }
    : { text: 'Edit the file that `sync --policy` reads, and check it', command: validate };
}

function wordsFor(problem: Problem, flags: string[]): ProblemWords {
  const { name, cause, details, about } = problem;
  const ended = problem.harm === 'critical';
  const subject = affectedName(problem);
  const fault = (title: string, over: string, lead?: string): ProblemWords => ({
    kind: 'error',
    title,
    text: [...(lead ? [lead] : []), ...details, ...namesOf(problem)],
    next: [toFindCause(flags)],
    over,
  });
  const effect = ended ? 'Rancher can undo changes made in AWS, except in gated clusters.' : STILL_PROTECTED;
  const toConfirm = [{ text: 'Then confirm', command: command('doctor', ...flags) }];
  switch (name) {
    case 'rancher':
      return fault('Rancher cannot be reached', 'Rancher answers again', effect);
    case 'patch':
      return fault('Rancher refuses our patches', 'Our patches are no longer refused', effect);
    case 'clusters':
      return fault(
        `${subject}: ${ended ? 'not protected' : 'cannot be read or written'}`,
        `${subject}: no longer failing`,
        effect,
      );
    case 'not-listed':
      return fault(
        `Rancher no longer lists ${subject}`,
        'Rancher lists the clusters again',
        'Our access may have lost its rights, or may lead to another Rancher. We cannot protect what we do not see.',
      );
    case 'fleet-record':
      return { ...fault("The fleet's record was damaged", 'The damage has been accepted'), next: [] };
    case 'workers':
      return fault('No worker finishes a reconcile', 'The workers are running again', effect);
    case 'token': {
      if (cause !== undefined) {
        const title = `Rancher will lock out the token's user at ${about}`;
        const words = fault(title, "Rancher no longer plans to lock out the token's user", USER_RETENTION);
        return { ...words, kind: 'token', next: [toExemptUser(cause), ...toConfirm] };
      }
      const lead = 'Create a new API token in Rancher and store it in the secret. No deploy is needed.';
      const words = fault(`The Rancher token expires at ${about}`, 'The Rancher token has been renewed', lead);
      return { ...words, kind: 'token', next: toConfirm };
    }
    case 'gate': {
      const title = ended ? "The gate's admission policies are gone" : 'The gate is not in force';
      const { text, ...words } = fault(title, 'Nothing is missing for the gate any more');
      const meanwhile = 'Meanwhile clusters outside the gate are mirrored, and open proposals stay open.';
      return { ...words, kind: 'policy', text: [...text, meanwhile], next: toConfirm };
    }
    case 'policy':
      return {
        ...fault('The policy is invalid', 'The policy is valid again'),
        kind: 'policy',
        next: [toMendPolicy(problem, flags)],
      };
    case 'policy-access':
      return { ...fault('The policy cannot be read', 'The policy can be read again'), kind: 'policy' };
  }
}

/** `key` is that of its incident. `flags` select this deployment in a printed command. */
export function problemWords(problem: Problem, key: string, flags: string[]): ProblemWords {
  const words = wordsFor(problem, flags);
  const toAccept = { text: 'To accept it, and close the incident', command: command('ack', key, ...flags) };
  return problem.acceptable ? { ...words, next: [...words.next, toAccept] } : words;
}
