import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** A worker is reused only within a project, so each project's files stay together. */
const PROJECTS = ['simulation', 'integration', 'unit'];
/** A run cannot end before these have, so they do not wait their turn. */
const LONGEST = /\/test\/(e2e\/|guards\/manifest\.|commands\/terraform\/aws-provider\.|infra\/(package|deploy)\.)/;

/** Vitest knows how long a file takes only from an earlier run. In a fresh checkout it goes by size. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (LONGEST.test(moduleId) ? 0 : 1);
    const turn = ({ project }: TestSpecification) => PROJECTS.indexOf(project.name);
    return (await super.sort(files)).sort((a, b) => turn(a) - turn(b) || rank(a) - rank(b));
  }
}
