// The side panel: the chosen service or host, and events.

import { age, byId, clock, count, el, fill, hostState, link, mark, meter, toneOf, wantsNoDaemons } from './dom.js';
import { rackBars } from './storage.js';

const shownDaemons = 12;
const shownRacks = 12;
const alarming = /Failed|Crashed|Offline|Error|Refused|RolledBack|Degraded|DowntimeAccepted/;

const section = (title, ...children) => el('section', '', el('h2', '', title), ...children);
const bar = (label, value, max, figure) => el('div', 'bar', el('span', '', label), meter(value, max), el('span', 'figure', figure));
const lines = (className, texts) => texts.map((text) => el('p', className, text));

function title(name, state, ...facts) {
  const close = el('a', 'close', '×');
  close.href = '#';
  close.ariaLabel = 'Close';
  return [el('h3', '', name, close), el('p', 'facts', state && mark(state), facts.filter(Boolean).map((fact) => el('span', '', fact)))];
}

function rollout(svc, daemons) {
  const revisions = Map.groupBy(daemons, (daemon) => daemon.revision);
  const back = svc.rolled_back;
  return section('Rollout',
    [...new Set([svc.revision, ...revisions.keys()])].sort((a, b) => b - a).map((revision) => {
      const all = revisions.get(revision) ?? [];
      const ready = all.filter((daemon) => daemon.state === 'Running').length;
      const current = revision === svc.revision;
      return bar(`revision ${revision}`, ready, svc.wanted, current ? `${ready} of ${svc.wanted} ready` : `${all.length} left`);
    }),
    back && el('p', 'reason warn', `Revision ${back.revision} was rolled back: ${back.cause}`),
    back?.log?.length > 0 && el('pre', '', back.log.join('\n')));
}

// With many racks, a bar each would push the reasons out of sight; so it counts the racks that have each number.
function spread(fleet, daemons) {
  const byRack = Map.groupBy(daemons, (daemon) => daemon.rack);
  const racks = fleet.racks.map(({ name }) => ({ name, n: byRack.get(name)?.length ?? 0 }));
  if (racks.length <= shownRacks) {
    const most = Math.max(...racks.map(({ n }) => n));
    return section('Spread', racks.map(({ name, n }) => bar(name, n, most, count(n, 'daemon'))));
  }
  const groups = [...Map.groupBy(racks, ({ n }) => n)].sort(([a], [b]) => b - a);
  return section('Spread', groups.map(([n, alike]) => bar(`${n} each`, alike.length, racks.length, alike.length === 1 ? alike[0].name : `${alike.length} racks`)));
}

// Those that are not running come first.
function daemonList(daemons, linkTo, most) {
  const running = (daemon) => daemon.state === 'Running';
  const rows = daemons.toSorted((a, b) => running(a) - running(b) || a.service.localeCompare(b.service) || a.ordinal - b.ordinal).slice(0, most).map((daemon) =>
    el('div', 'daemon', link(linkTo, daemon[linkTo], `mark ${toneOf(daemon.state)}`, daemon.name),
      el('small', '', daemon.role && `${daemon.role}, `, daemon.state), !running(daemon) && daemon.reason && el('p', '', daemon.reason)));
  const more = daemons.length - rows.length;
  return section('Daemons', rows, more > 0 && el('p', 'empty', `and ${more} more`), rows.length === 0 && el('p', 'empty', 'None'));
}

function serviceDetail(fleet, name, now) {
  const svc = fleet.services.find((other) => other.name === name);
  if (!svc) return title(name, '', 'There is no such service.');
  const daemons = fleet.racks.flatMap((rack) => rack.hosts.flatMap((host) =>
    host.daemons.filter((daemon) => daemon.service === name).map((daemon) => ({ ...daemon, host: host.name, rack: rack.name }))));
  const storage = fleet.storage.find((other) => other.service === name);
  const daemonless = wantsNoDaemons(svc);
  // The reason of such a service is only "0 ready, 0 wanted".
  const nothingToExplain = daemonless && svc.progress === 'done';
  return [
    ...title(name, svc.state, `for ${age(svc.since, now)}`, svc.paused && 'paused', svc.placement && `placement ${svc.placement}`),
    !nothingToExplain && el('p', `reason ${toneOf(svc.state)}`, svc.reason),
    ...lines('reason warn', svc.warnings),
    ...svc.pending.map((pending) => section(`${pending.count} pending`,
      el('pre', '', pending.reasons.join('\n')), lines('', pending.fixes.map((fix) => `→ ${fix}`)))),
    storage?.racks.length > 0 && section('Disks by rack', el('div', 'rack-bars', rackBars(storage))),
    ...(daemonless ? [] : [rollout(svc, daemons), spread(fleet, daemons), daemonList(daemons, 'host', shownDaemons)]),
  ];
}

function hostDetail(fleet, name) {
  for (const rack of fleet.racks) {
    const host = rack.hosts.find((other) => other.name === name);
    if (!host) continue;
    const state = hostState(host);
    return [
      ...title(name, state, state !== host.reach ? host.reach : host.status, `rack ${rack.name}`, host.addr),
      host.reason && el('p', `reason ${toneOf(state)}`, host.reason), daemonList(host.daemons, 'service', Infinity),
    ];
  }
  return title(name, '', 'There is no such host.');
}

export function drawDetail(fleet, choice, now) {
  if (choice.service) fill(byId('detail'), serviceDetail(fleet, choice.service, now));
  else if (choice.host) fill(byId('detail'), hostDetail(fleet, choice.host));
  else fill(byId('detail'), fleet.warnings.length > 0 && section('Warnings', lines('reason warn', fleet.warnings)));
}

export function drawEvents(events) {
  fill(byId('events'), events.toReversed().map((event) => el('li', '',
    el('time', '', clock(event.time)),
    el('div', '', el('b', alarming.test(event.type) ? 'mark bad' : '', event.type), ' ', event.daemon || event.service || event.host,
      el('p', '', event.message, event.repeats > 0 && ` (${event.repeats + 1} times)`)))));
}
