import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { build, type BuildOptions, type Metafile, type Plugin } from 'esbuild';

export const ROOT = join(import.meta.dirname, '..');

/** zod's `z` holds its messages in every language, an eighth of the worker, where tree-shaking cannot reach them. */
const englishOnly: Plugin = {
  name: 'zod-in-english',
  setup(builder) {
    builder.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    }));
  },
};

/** The Kubernetes client's index also loads every API and model, WebSockets and tar. Our modules use none of them. */
const narrowKubernetes: Plugin = {
  name: 'narrow-kubernetes',
  setup(builder) {
    const namespace = 'narrow-kubernetes';
    const modules = ['config', 'gen/http/http'];
    builder.onResolve({ filter: /^@kubernetes\/client-node$/ }, ({ path, importer }) =>
      ['lib', 'test'].some((folder) => importer.startsWith(join(ROOT, folder))) ? { path, namespace } : undefined,
    );
    builder.onLoad({ filter: /./, namespace }, ({ path }) => ({
      contents: modules.map((name) => `export * from '${path}/dist/${name}.js';`).join(''),
      resolveDir: ROOT,
    }));
    // `config.js` imports two names through this index, which would bring the APIs and models back.
    builder.onLoad({ filter: /client-node.dist.gen.index\.js$/ }, () => ({
      contents: "export * from './configuration.js'; export * from './servers.js';",
    }));
  },
};

/** The SDK's schemas write keys as `[_constant]`. Tree-shaking keeps each such object: for EC2, half a megabyte. */
const plainSchemaKeys: Plugin = {
  name: 'plain-schema-keys',
  setup(builder) {
    builder.onLoad({ filter: /@aws-sdk.client-[\w-]+.dist-es.schemas.schemas_0\.js$/ }, async ({ path }) => {
      const code = await readFile(path, 'utf8');
      const texts = new Map([...code.matchAll(/^const (_\w+) = ("\w+");$/gm)].map(([, name, text]) => [name, text]));
      return { contents: code.replace(/\[(_\w+)\](?=:)/g, (key, name: string) => texts.get(name) ?? key) };
    });
  },
};

/** esbuild leaves regular expressions as they are, and one wide character makes V8 hold the whole source in two bytes. */
function inAscii(code: string): string {
  return code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Paths are from the checkout's root. The result says which sources went into which file. */
async function write(options: BuildOptions, finish = (code: string): string => code): Promise<Metafile> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'node20',
    // The AWS SDK's ES modules can be tree-shaken; its CommonJS build cannot.
    mainFields: ['module', 'main'],
    plugins: [englishOnly, narrowKubernetes, plainSchemaKeys],
    logLevel: 'warning',
    ...options,
    write: false,
    metafile: true,
  });
  for (const { path, text } of outputFiles) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, finish(text), { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
  return metafile;
}

const PROGRAM: BuildOptions = {
  minify: true,
  platform: 'node',
  // CommonJS libraries call require() for Node's own modules, and write-file-atomic reads __filename.
  banner: {
    js: "import{createRequire as __require_from}from'node:module';const require=__require_from(import.meta.url);",
  },
  define: { __filename: 'import.meta.filename' },
  // node-fetch falls back on this package, and its 260 KB of tables, only where Node has no URL class.
  alias: { 'whatwg-url': 'node:url' },
};

/** Writes a function's `index.mjs`, and the chunks that it loads on demand. */
export function bundle(entry: string, outdir: string): Promise<Metafile> {
  return write({ ...PROGRAM, entryPoints: { index: entry }, outdir, outExtension: { '.js': '.mjs' } }, inAscii);
}

/** Writes the command's `main.js`. Each subcommand and each client is a chunk that is loaded on demand. */
export function bundleCommand(outdir: string): Promise<Metafile> {
  return write({ ...PROGRAM, entryPoints: ['lib/cli/main.ts'], loader: { '.yaml': 'text' }, outdir }, inAscii);
}

/** Writes one of the package's exports. It is readable, and has no CommonJS in it, so that users can bundle it again. */
export function bundleExport(entry: string, outdir: string): Promise<Metafile> {
  return write({
    entryPoints: [entry],
    outdir,
    platform: 'neutral',
    external: ['node:*', 'aws-cdk-lib', 'constructs'],
  });
}
