/** When a Rancher API token stops working: it expires, or Rancher disables or deletes its user. */
import { z } from 'zod';
import type { RancherAccess } from './access.ts';
import type { TokenExpiry } from './api.ts';
import type { RancherCall } from './transport.ts';

const API_TOKEN = /^(?<extension>ext\/)?(?<name>[\w.-]+):/;
/** In seconds since 1970. User retention counts from the last login, and the use of a token is none. */
const RETENTION_LABELS = ['cattle.io/disable-after', 'cattle.io/delete-after'];

const expiry = z.object({ expiresAt: z.string().nullish() });
const extensionExpiry = z.object({ status: expiry }).transform(({ status }) => status);
const users = z.object({
  data: z.array(z.object({ id: z.string(), labels: z.record(z.string(), z.string()).nullish() })),
});

async function expiryAt(
  call: RancherCall,
  url: string,
  schema: z.ZodType<z.infer<typeof expiry>>,
): Promise<TokenExpiry> {
  const answer = await call("read the token's expiry", url);
  return { at: [403, 404].includes(answer.status) ? NaN : Date.parse(answer.read(schema).expiresAt ?? '') };
}

async function retentionOfUser(call: RancherCall, origin: string): Promise<TokenExpiry[]> {
  const answer = await call("read the token's user", `${origin}/v3/users?me=true`);
  // A token that is scoped to a cluster gets a 401 here.
  if ([401, 403, 404].includes(answer.status)) return [];
  return answer
    .read(users)
    .data.flatMap(({ id, labels }) =>
      RETENTION_LABELS.map((key) => ({ at: 1000 * Number(labels?.[key]), inactiveUser: id })),
    );
}

export async function tokenExpiry(call: RancherCall, access: RancherAccess): Promise<TokenExpiry | undefined> {
  if (access.credential === 'iam') return undefined;
  const token = (await access.kubeConfig()).getCurrentUser()?.token ?? '';
  const { extension, name } = API_TOKEN.exec(token)?.groups ?? {};
  if (!name) return undefined;
  const { origin } = new URL(access.server);
  // Rancher shows users their own tokens: at /v3 with no right at all, and the newer kind with `get` on their type.
  const own = extension
    ? await expiryAt(call, `${access.server}/apis/ext.cattle.io/v1/tokens/${name}`, extensionExpiry)
    : await expiryAt(call, `${origin}/v3/tokens/${name}`, expiry);
  const known = [own, ...(await retentionOfUser(call, origin))].filter(({ at }) => at > 0);
  return known.sort((one, other) => one.at - other.at)[0];
}
