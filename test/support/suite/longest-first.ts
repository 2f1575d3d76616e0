import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** A run cannot end before these have, so they do not wait their turn. */
const LONGEST = /\/test\/(e2e\/|sim\/|bench\/|infra\/(package|deploy)\.)/;

/** Vitest knows how long a file takes only from an earlier run. In a fresh checkout it goes by size. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (LONGEST.test(moduleId) ? 0 : 1);
    // A worker is reused only within a project, so each project's files stay together.
    return (await super.sort(files)).sort((a, b) => a.project.name.localeCompare(b.project.name) || rank(a) - rank(b));
  }
}
