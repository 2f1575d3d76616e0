/** Bugs planted around the gate, each with what its judge must then say. */
import { FORM_VERSION_ANNOTATION } from '../../lib/core/model/gate.ts';
import { storing, wrap } from './bugs.ts';

const sending = (change) => (parts) => wrap(parts.writer, 'send', (send, request) => send(change(request)));

export const GATE_BUGS = {
  'a fence that lets a save through': [
    6,
    /a save overwrote/,
    (_parts, { rancher, clock }) => clock.after(200_000, () => (rancher.copyLoop.refuses = undefined)),
  ],
  'a stamp that always looks fresh': [
    18,
    /rule 1: .* nobody had asked for/,
    ({ rancher, table }) => {
      let stamp;
      wrap(table, 'put', (put, row, expected) => {
        stamp = JSON.parse(row.body).gate?.forms?.formVersion ?? stamp;
        return put(row, expected);
      });
      wrap(rancher, 'getCluster', async (get) => {
        const object = structuredClone(await get());
        if (stamp && object.spec.eksConfig.tags) object.metadata.annotations[FORM_VERSION_ANNOTATION] = String(stamp);
        return object;
      });
    },
  ],
  'a call that is made without a look at what AWS has now': [
    14,
    /a save overwrote|our call undid/,
    (parts, { eks }) =>
      wrap(parts.writer, 'send', (send, request) => {
        const { op, input } = request;
        if (op === 'TagResource') eks.call('console', op, { ...input, tags: { [Object.keys(input.tags)[0]]: 'new' } });
        return send(request);
      }),
  ],
  'a call that carries more than the edit': [
    14,
    /rule 1: .*tags\.extra/,
    sending((request) => ({ ...request, input: { ...request.input, tags: { ...request.input.tags, extra: 'x' } } })),
  ],
  'a call that is made twice': [
    1,
    /rule 11: .* was sent again/,
    ({ writer }) => wrap(writer, 'send', (send, request) => send(request).then(() => send(request))),
  ],
  'edits that are not stored': [1, /rule 5: the edit of .* vanished/, storing('edits', () => [])],
  'proposals that are not told': [
    43,
    /rule 5: the edit of .* vanished/,
    (parts) => wrap(parts, 'publish', (publish, alert) => publish({ ...alert, findings: [], cleared: [] })),
  ],
  'a patch that gives the spec a value': [
    1,
    /rule 2: a patch leaves/,
    ({ rancher }) =>
      wrap(rancher, 'patchCluster', (send, id, operations, options) =>
        send(id, [...operations, { op: 'add', path: '/spec/eksConfig/kmsKey', value: 'key' }], options),
      ),
  ],
};
