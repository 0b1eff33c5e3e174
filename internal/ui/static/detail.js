// The side panel: what is chosen, and its events.

import { daemonDetail, hostDetail } from './detail_host.js';
import { serviceDetail } from './detail_service.js';
import { byId, clock, el, fill } from './dom.js';
import { operationDetail } from './operations.js';
import { lines, section } from './panel.js';

const alarming = /Failed|Crashed|Offline|Error|Refused|RolledBack|Degraded|DowntimeAccepted/;

// views has one for each kind of thing that can be chosen.
export const views = { service: serviceDetail, host: hostDetail, daemon: daemonDetail, operation: operationDetail };

export function drawDetail(fleet, { kind, name }, extras, now) {
  if (kind) fill(byId('detail'), views[kind](fleet, name, extras, now));
  else fill(byId('detail'), fleet.warnings.length > 0 && section('Warnings', lines('reason warn', fleet.warnings)));
}

export function drawEvents(events) {
  fill(byId('events'), events.toReversed().map((event) => el('li', '',
    el('time', '', clock(event.time)),
    el('div', '', el('b', alarming.test(event.type) ? 'mark bad' : '', event.type), ' ', event.daemon || event.service || event.host,
      el('p', '', event.message, event.repeats > 0 && ` (${event.repeats + 1} times)`)))));
}
