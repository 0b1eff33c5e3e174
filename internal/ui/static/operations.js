// Reboots and upgrades that have not ended.

import { byId, el, fill, meter } from './dom.js';

const tones = { Running: 'busy', Paused: 'warn', Failed: 'bad', Cancelling: 'going' };

function summary(operation) {
  const [tone, state] = operation.blocked ? ['warn', 'Blocked'] : [tones[operation.state], operation.state];
  return el('section', `operation ${tone}`,
    el('h2', '', `Operation ${operation.id}: ${operation.kind}`),
    el('b', `mark ${tone}`, `${state}, ${operation.done} of ${operation.total} done`),
    meter(operation.done, operation.total),
    el('small', '', operation.reason));
}

export function drawOperations(operations = []) {
  fill(byId('operations'), operations.map(summary));
}
