import { pathToFileURL } from 'node:url';
import type { Browser, BrowserContext, BrowserContextOptions } from 'playwright-core';
import { onTestFinished } from 'vitest';

export interface Visit extends BrowserContextOptions {
  /** The part after the file's name. */
  address?: string;
  /** Stops the browser's clock at this time. */
  now?: number;
}

const contexts = new WeakMap<Browser, Promise<BrowserContext>>();

/** Its blank tab keeps the window open. */
function sharedContext(browser: Browser) {
  if (!contexts.has(browser))
    contexts.set(
      browser,
      browser.newContext().then(async (context) => (await context.newPage()).context()),
    );
  return contexts.get(browser)!;
}

/** `events` gets each request, dialog and error, a breach of the CSP included. */
export async function openPage(browser: Browser, path: string, { address = '', now, ...options }: Visit = {}) {
  // A context costs Chromium a window, so plain visits share one. The clock and the options belong to a context.
  const isPlain = now === undefined && Object.keys(options).length === 0;
  const page = isPlain ? await (await sharedContext(browser)).newPage() : await browser.newPage(options);
  onTestFinished(() => page.close());
  const url = pathToFileURL(path).href;
  const events: string[] = [];
  page.on('request', (request) => request.url() !== url && events.push(request.url()));
  page.on('console', (message) => events.push(message.text()));
  page.on('pageerror', (error) => events.push(error.message));
  page.on('dialog', (dialog) => void (events.push('dialog'), dialog.dismiss()));
  if (now !== undefined) {
    await page.clock.install({ time: now - 3_600_000 });
    await page.clock.pauseAt(now);
  }
  await page.goto(url + address);
  return {
    page,
    events,
    names: () => page.locator('.cluster:not([hidden]) > summary strong').allTextContents(),
    text: (selector: string) => page.locator(selector).innerText(),
  };
}
