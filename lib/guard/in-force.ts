import { z } from 'zod';
import { IS_PROVIDER } from './admission-provider.ts';
import { ADMISSION_GUARD_NAME } from './admission.ts';

type GetObject = (path: string) => Promise<unknown>;

const binding = z.object({
  spec: z.object({ policyName: z.literal(ADMISSION_GUARD_NAME), validationActions: z.array(z.string()).default([]) }),
});

const checksProvider = z.object({
  spec: z.object({
    variables: z.array(z.object({ name: z.string() })).refine((all) => all.some(({ name }) => name === IS_PROVIDER)),
  }),
});

interface Installed {
  mode: 'mutate' | 'deny' | 'warn';
  /** False for a guard that was printed before it checked the Terraform provider's node groups. */
  current: boolean;
}

/** A policy that exists and is bound. */
async function bound(get: GetObject, version: string, kind: 'mutating' | 'validating'): Promise<Installed | undefined> {
  const path = (plural: string): string =>
    `/apis/admissionregistration.k8s.io/${version}/${kind}${plural}/${ADMISSION_GUARD_NAME}`;
  const policy = await get(path('admissionpolicies'));
  if (policy === undefined) return undefined;
  const actions = binding.safeParse(await get(path('admissionpolicybindings'))).data?.spec.validationActions;
  if (!actions) return undefined;
  const mode = kind === 'mutating' ? 'mutate' : actions.includes('Deny') ? 'deny' : 'warn';
  return { mode, current: checksProvider.safeParse(policy).success };
}

/** The strongest part of the admission guard on the management cluster; undefined when it is not there. */
export async function installedAdmissionGuard(get: GetObject): Promise<Installed | undefined> {
  return (
    (await bound(get, 'v1', 'mutating')) ?? (await bound(get, 'v1beta1', 'mutating')) ?? bound(get, 'v1', 'validating')
  );
}

export async function admissionGuardInForce(get: GetObject): Promise<Installed['mode'] | undefined> {
  return (await installedAdmissionGuard(get))?.mode;
}
