// What the side panel shows beyond the map. It is fetched only for what is chosen.

import { read } from './api.js';

const shownEvents = 40;
const shownLogLines = 100;

// requestsFor returns the path and the query of each extra that the choice has.
function requestsFor(fleet, { kind, name }) {
  const events = (query) => [['events'], { last: shownEvents, ...query }];
  switch (kind) {
    case 'service':
      return { events: events({ service: name }), ...(fleet.services.some((svc) => svc.name === name && svc.job) && { job: [['jobs', name]] }) };
    case 'host':
      return { events: events({ host: name }), host: [['hosts', name]], daemons: [['daemons'], { host: name }] };
    case 'daemon':
      return { events: events({ daemon: name }), daemon: [['daemons', name]], log: [['daemons', name, 'logs'], { last: shownLogLines }] };
    case 'operation':
      return { operation: [['operations', name]] };
    default:
      return {};
  }
}

let chosen = '';
let extras = {};
// asking has the extras whose answer is awaited, and again those of them that may have changed since they were asked for.
let asking = new Set();
let again = new Set();

// extrasOf returns what has arrived for the choice. Each has either a value or an error.
export function extrasOf(choice) {
  const key = JSON.stringify(choice);
  if (key !== chosen) [chosen, extras, asking, again] = [key, {}, new Set(), new Set()];
  return extras;
}

// refreshExtras calls onNews as each answer arrives, unless something else has been chosen by then.
export function refreshExtras(fleet, choice, onNews) {
  const into = extrasOf(choice);
  const [busy, outdated] = [asking, again];
  Object.entries(requestsFor(fleet, choice)).forEach(async ([name, request]) => {
    if (busy.has(name)) {
      outdated.add(name);
      return;
    }
    busy.add(name);
    do {
      into[name] = await read(...request).then((value) => ({ value }), (error) => ({ error: error.message }));
      if (into === extras) onNews();
    } while (outdated.delete(name) && into === extras);
    busy.delete(name);
  });
}
