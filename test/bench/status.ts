/** The commands that need only a state file, against `JSON.parse` of that file. Then the page, in Chromium. */
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { launchBrowser } from '../cli/report/browser.ts';
import { copies, driftedRows, writeState } from '../cli/report/large-fleet.ts';
import { bare, command, compare, compareOffline, printRow, printTitle, repeated, scratch, sizeOf } from './measure.ts';

const FLEETS = [3, 1000];
const FINDINGS = 18;
const state = scratch('state.json');
const pageOf = (clusters: number) => scratch(`${clusters}.html`);

/** The baseline is a page that holds the same text, draws none of it, and has a search box that does nothing. */
async function browse() {
  printTitle('The page');
  const browser = await launchBrowser();
  const tab = await browser.newPage();
  const timed = async (work: () => Promise<unknown>) => {
    const started = performance.now();
    await work();
    await tab.evaluate('new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))');
    return { seconds: (performance.now() - started) / 1000 };
  };
  const open = async (path: string) => {
    await tab.goto('about:blank');
    return timed(() => tab.goto(pathToFileURL(path).href, { timeout: 0 }));
  };
  for (const clusters of FLEETS) {
    const [page, name] = [pageOf(clusters), `team-${clusters - 1}-`];
    const text = readFileSync(page, 'utf8').replace(/<(script|style)[^]*?<\/\1>|<[^>]*>/g, '');
    const unstyled = scratch('text.html', `<meta charset="utf-8"><input type="search"><pre hidden>${text}</pre>`);
    const search = () => timed(() => tab.locator('[type=search]').fill(name));
    const runs = await repeated(async () => [await open(page), await search(), await open(unstyled), await search()]);
    for (const [at, feature] of ['Open', 'Search'].entries()) {
      const pairs = runs.map((run) => [run[at], run[at + 2]]);
      printRow(feature, `${clusters.toLocaleString('en-US')} clusters, ${sizeOf(page)}`, pairs);
    }
  }
  await browser.close();
}

export async function stateFiles() {
  printTitle(`The command, on a state file with ${FINDINGS} findings a cluster`);
  const rows = await driftedRows(FINDINGS);
  for (const clusters of FLEETS) {
    writeState(state, copies(rows, clusters));
    const input = `${clusters.toLocaleString('en-US')} clusters, ${sizeOf(state)}`;
    const row = (feature: string, ...args: string[]) =>
      compareOffline(`\`${feature}\``, input, [...feature.split(' '), ...args, '--state', state], [state]);
    await row('status');
    await row('status --json');
    await row('status --html', pageOf(clusters));
    await row('history');
    await row('policy explain', 'c-1');
    await row('pause', 'c-1', '--reason', 'upgrade', '--for', '1h');
  }
  const afterGrowth = () => {
    writeState(state, [...copies(rows, 300), ...copies(rows, 300), ...copies(rows, 300)]);
    return command(['pause', 'c-1', '--reason', 'upgrade', '--for', '1h', '--state', state]);
  };
  await compare('`pause`, which compacts the file', '300 clusters', afterGrowth, () => bare({ files: [state] }));
  await browse();
}
