/**
 * npm run bench:interfaces [-- SECTION...]
 * Times each feature of the built package beside its baseline, and prints the table of docs/internals/figures.md.
 */
import { library, savedFiles } from './library.ts';
import { printHead } from './measure.ts';
import { ownAccess, stacks } from './served.ts';
import { stateFiles } from './status.ts';
import { plans } from './tfplan.ts';

const SECTIONS = { files: savedFiles, tfplan: plans, status: stateFiles, own: ownAccess, stack: stacks, library };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
const unknown = names.find((name) => !(name in SECTIONS));
if (unknown) throw new Error(`There is no section ${unknown}. Give any of: ${Object.keys(SECTIONS).join(', ')}.`);
printHead();
for (const name of names) await SECTIONS[name]();
