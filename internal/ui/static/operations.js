// Reboots and upgrades that have not ended.

import { byId, clock, el, fill, link, meter } from './dom.js';
import { fetched, row, title } from './panel.js';

const tones = { Running: 'busy', Paused: 'warn', Failed: 'bad', Cancelling: 'going' };
const taskTones = { Pending: 'idle', Skipped: 'idle', Done: 'good', Failed: 'bad' };
const shownTasks = 50;

function summary(operation) {
  const [tone, state] = operation.blocked ? ['warn', 'Blocked'] : [tones[operation.state], operation.state];
  return el('section', `operation ${tone}`,
    el('h2', '', link('operation', operation.id, 'link', `Operation ${operation.id}: ${operation.kind}`)),
    el('b', `mark ${tone}`, `${state}, ${operation.done} of ${operation.total} done`),
    meter(operation.done, operation.total),
    el('small', '', operation.reason));
}

export function drawOperations(operations = []) {
  fill(byId('operations'), operations.map(summary));
}

// taskRows has those that have failed or are under way first.
function taskRows({ tasks }) {
  const tone = (task) => taskTones[task.state] ?? 'busy';
  const rank = (task) => ['bad', 'busy', 'idle', 'good'].indexOf(tone(task));
  const rows = tasks.toSorted((a, b) => rank(a) - rank(b)).slice(0, shownTasks).map((task) =>
    row(link('host', task.host, `mark ${tone(task)}`, task.subject), `${task.group}, ${task.state}`, task.reason));
  return [...rows, tasks.length > rows.length && el('p', 'empty', `and ${tasks.length - rows.length} more`)];
}

export function operationDetail(_fleet, id, extras) {
  const operation = extras.operation?.value;
  const facts = operation ? [operation.kind, operation.state, `${operation.done} of ${operation.total} done`, `since ${clock(operation.started)}`, `by ${operation.by}`] : [];
  return [
    ...title(`Operation ${id}`, '', ...facts),
    operation?.reason && el('p', `reason ${tones[operation.state] ?? 'idle'}`, operation.reason),
    operation?.command && el('pre', '', operation.command),
    fetched('Tasks', extras.operation, taskRows),
  ];
}
