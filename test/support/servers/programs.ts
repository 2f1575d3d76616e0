import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { lock } from 'proper-lockfile';

const SERVER_NAMES = ['etcd', 'kube-apiserver', 'moto_server'] as const;
export type Server = (typeof SERVER_NAMES)[number];

const CACHE = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
const INSTALLERS = ['micromamba', 'mamba', 'conda'];

/** Programs that are installed together, in a prefix of their own. */
const SERVERS = {
  what: 'the test servers',
  prefix: join(CACHE, 'drift-sync-servers'),
  packages: ['kubernetes-server=1.34', 'etcd', 'moto=5', 'flask', 'flask-cors'],
  absent: () => SERVER_NAMES.filter((name) => !findProgram(name)) as string[],
};
/** The first release with ValidatingAdmissionPolicy. It is never taken from PATH, which has one version at most. */
const OLDEST = {
  what: 'Kubernetes 1.30',
  prefix: join(CACHE, 'drift-sync-oldest-kubernetes'),
  packages: ['kubernetes-server=1.30'],
  absent: (): string[] => (isExecutable(OLDEST_API_SERVER) ? [] : ['kube-apiserver 1.30']),
};
export const OLDEST_API_SERVER = join(OLDEST.prefix, 'bin', 'kube-apiserver');
const CLIENTS = {
  what: "the README's clients",
  prefix: join(CACHE, 'drift-sync-clients'),
  packages: ['kubernetes-client=1.34', 'awscli=2'],
  absent: () => ['kubectl', 'aws'].filter((name) => !findProgram(name)),
};
export const PROVIDERS = ['aws', 'rancher2', 'kubernetes'];
const TERRAFORM = {
  what: 'the Terraform tools',
  prefix: join(CACHE, 'drift-sync-terraform'),
  packages: [
    'opentofu=1.11',
    'terraform-provider-aws=6',
    'terraform-provider-rancher2=13',
    'terraform-provider-kubernetes=3',
    'actionlint',
    'jq',
  ],
  absent: () => [
    ...['tofu', 'actionlint', 'jq'].filter((name) => !findProgram(name)),
    ...PROVIDERS.filter((name) => !findProvider(name)).map((name) => `terraform-provider-${name}`),
  ],
};
/** It is never taken from PATH, as each release has its own rules. */
const LINTER = {
  what: 'cfn-lint',
  prefix: join(CACHE, 'drift-sync-cfn-lint'),
  packages: ['cfn-lint=1.47.1', 'python=3.12'],
  absent: (): string[] => (isExecutable(join(LINTER.prefix, 'bin', 'cfn-lint')) ? [] : ['cfn-lint']),
};
/** conda-forge's launcher imports a module that cfn-lint 1.x does not have. This is the entry point that cfn-lint declares. */
export const CFN_LINT = {
  program: join(LINTER.prefix, 'bin', 'python'),
  args: ['-c', 'from cfnlint.runner import main; main()'],
};
type Kit = typeof SERVERS;

function isExecutable(path: string) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function findProgram(name: string): string | undefined {
  const installed = [SERVERS, TERRAFORM, CLIENTS].map(({ prefix }) => join(prefix, 'bin'));
  const directories = [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), ...installed];
  return directories.map((directory) => join(directory, name)).find(isExecutable);
}

/** The folder that holds a Terraform provider's program. */
export function findProvider(name: string): string | undefined {
  const plugins = join(TERRAFORM.prefix, 'plugins');
  const files = existsSync(plugins) ? readdirSync(plugins, { recursive: true, encoding: 'utf8' }) : [];
  const installed = files.find((file) => file.includes(`terraform-provider-${name}_v`));
  const program = findProgram(`terraform-provider-${name}`) ?? (installed && join(plugins, installed));
  return program && dirname(program);
}

/** Which programs are missing and how to get them; undefined when all are there. */
function missing({ absent, prefix, what }: Kit) {
  if (absent().length === 0) return undefined;
  return (
    `Not found: ${absent().join(', ')}. Put them on PATH, or install micromamba, mamba or conda and run the tests ` +
    `again: they then install ${what} from conda-forge into ${prefix}.`
  );
}

export const missingServers = () => missing(SERVERS);
export const missingTerraform = () => missing(TERRAFORM);
export const missingOldest = () => missing(OLDEST);
export const missingClients = () => missing(CLIENTS);
export const missingCfnLint = () => missing(LINTER);

async function install(kit: Kit) {
  const { what, prefix, packages } = kit;
  const installer = INSTALLERS.map(findProgram).find(Boolean);
  if (!installer || !missing(kit)) return;
  mkdirSync(dirname(prefix), { recursive: true });
  // The installer blocks the event loop, so the lock cannot be kept fresh: it goes stale only after a long time.
  const release = await lock(prefix, { realpath: false, stale: 600_000, retries: { retries: 660, factor: 1 } });
  try {
    if (!missing(kit)) return;
    console.warn(`Installing ${what} into ${prefix}. This happens once and takes about a minute.`);
    const verb = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
    const options = ['--quiet', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
    const { status, stderr, error } = spawnSync(installer, [verb, ...options], {
      encoding: 'utf8',
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    if (status !== 0) console.warn(`${installer} failed: ${error?.message ?? stderr}`);
  } finally {
    await release();
  }
}

/** Gives what is still missing, and how to get it. */
export async function installPrograms() {
  const kits = [SERVERS, TERRAFORM, OLDEST, CLIENTS, LINTER];
  for (const kit of kits) await install(kit);
  return kits.flatMap((kit) => missing(kit) ?? []).join(' ');
}
