import { chromium } from 'playwright-core';
import { findProgram } from '../../support/servers/programs.ts';

export const CHROMIUM = findProgram('chromium') ?? findProgram('chromium-browser');

/** A browser that makes no request of its own, and can resolve no name. */
export function launchBrowser() {
  if (!CHROMIUM) throw new Error('Not found: chromium. Put it on PATH.');
  return chromium.launch({
    executablePath: CHROMIUM,
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-gpu',
      '--disable-sync',
      '--no-pings',
      '--host-resolver-rules=MAP * ~NOTFOUND',
    ],
  });
}
