import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { stderr } from '../../lib/cli/output.ts';
import { remotePerformer } from '../../lib/cli/target/remote.ts';
import { systemClock } from '../../lib/core/util/clock.ts';
import { messageOf } from '../../lib/core/util/errors.ts';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { json, type SandboxReply } from '../../lib/sandbox/serve-aws.ts';
import { serve } from '../../lib/sandbox/serve.ts';

it.each([
  [{}, 3],
  [{ testAlert: true }, 1],
  [{ repair: true }, 1],
])('sends doctor with %j to a failing service %i times', async (request, times) => {
  let received = 0;
  const server = await serve(new Sandbox(), () => {
    received++;
    return json({}, 500);
  });
  onTestFinished(() => {
    vi.unstubAllEnvs();
    return server.close();
  });
  vi.stubEnv('AWS_ENDPOINT_URL', server.url);
  const perform = remotePerformer({ name: 'drift-sync', account: '111122223333', region: 'eu-west-1' }, 'operator');
  await expect(perform('doctor', request)).rejects.toThrow('The function drift-sync-operator failed');
  expect(received).toBe(times);
});

it.each([
  [404, 'ResourceNotFoundException', 'The stack has no function drift-sync-viewer. Deploy this release.'],
  [403, 'AccessDeniedException', "You need the stack's viewer policy, or --local"],
])('says what to do when Lambda answers %i', async (status, __type, advice) => {
  const server = await serve(new Sandbox(), () => json({ __type, Message: 'No' }, status));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    return server.close();
  });
  vi.stubEnv('AWS_ENDPOINT_URL', server.url);
  const perform = remotePerformer({ name: 'drift-sync', account: '111122223333', region: 'eu-west-1' }, 'viewer');
  await expect(perform('doctor', {})).rejects.toThrow(advice);
});

describe('a function that Lambda has deactivated', () => {
  const pending = json({ __type: 'CodeArtifactUserPendingException', Message: 'Soon' }, 409);
  const notReady = json({ __type: 'ResourceNotReadyException', Message: 'Idle' }, 502);

  async function repair(answer: (attempt: number) => SandboxReply) {
    const seen = { attempts: 0, waited: 0, said: vi.spyOn(stderr, 'write').mockReturnValue(true) };
    const server = await serve(new Sandbox(), () => answer(seen.attempts++));
    onTestFinished(() => {
      seen.said.mockRestore();
      vi.unstubAllEnvs();
      return server.close();
    });
    vi.stubEnv('AWS_ENDPOINT_URL', server.url);
    const clock = { ...systemClock, sleep: async (time: number) => void (seen.waited += time) };
    const hub = { name: 'drift-sync', account: '111122223333', region: 'eu-west-1' };
    const outcome = await remotePerformer(hub, 'operator', clock)('doctor', { repair: true }).catch(messageOf);
    return { ...seen, outcome };
  }

  it('runs the command once it is awake, and the wait is explained once', async () => {
    const done = json({ result: gzipSync('"done"').toString('base64') });
    const { outcome, attempts, said } = await repair((attempt) => [notReady, pending][attempt] ?? done);
    expect([outcome, attempts]).toEqual(['done', 3]);
    expect(said.mock.calls).toEqual([[expect.stringContaining('waking the idle function drift-sync-operator')]]);
  });

  it('is given up after 10 minutes, with no doubt about what was done', async () => {
    const { outcome, waited } = await repair(() => notReady);
    expect(outcome).toMatch(/still not ready, and nothing was done. ResourceNotReadyException: Idle\.$/);
    expect(waited).toBe(600_000);
  });
});
