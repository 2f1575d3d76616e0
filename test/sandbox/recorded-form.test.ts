/** Holds the sandbox's form against the saves of the real one. */
import { expect, it } from 'vitest';
import { afterPut, canSave, formFor, formRequest } from '../../lib/sandbox/saves.ts';
import { FORM_SAVES, templateVersion } from './form-saves.ts';

/** The model leaves these out: Edit YAML, an SSH key or a template that EC2 withholds, and what only 2.9 does. */
const UNMODELLED = /^yaml-|unlisted-ssh-key|template-denied|(empty-spec-tags|before-managed|no-groups) on release-2\.9/;
const surroundings = { model: 'main', templates: { describe: templateVersion } } as any;

/** Rancher takes a missing value, a null and an empty text alike. A new group has many defaults that we do not read. */
const stored = (config) =>
  JSON.parse(
    JSON.stringify(afterPut({}, config), (_, value) => {
      if (value?.nodegroupName === 'group4') return value.nodegroupName;
      return value === null || value === '' ? undefined : value;
    }),
  );

it.each(FORM_SAVES.filter(({ name }) => !UNMODELLED.test(name)))('sends what $name did', ({ cluster, type, sent }) => {
  const form = formFor(cluster, 'main');
  type(form);
  expect(canSave(form)).toBe(sent !== undefined);
  if (sent) expect(stored(formRequest(form, cluster, surroundings))).toEqual(stored(sent));
});
