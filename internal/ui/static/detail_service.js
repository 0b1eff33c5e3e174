// The side panel for a service.

import { age, clock, count, el, link, toneOf, wantsNoDaemons } from './dom.js';
import { bar, daemonList, fetched, lines, row, section, title } from './panel.js';
import { rackBars } from './storage.js';

const shownDaemons = 12;
const shownRacks = 12;
const shownRuns = 8;
const runTones = { Running: 'busy', Succeeded: 'good', Failed: 'bad' };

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

function canaries(svc, daemons) {
  const ready = daemons.filter((daemon) => daemon.state === 'Running').length;
  return section('Canaries', bar(`revision ${svc.revision}`, ready, svc.canaries, `${ready} of ${svc.canaries} ready`),
    el('p', 'facts', daemons.slice(0, shownDaemons).map((daemon) => link('daemon', daemon.name, `mark ${toneOf(daemon.state)}`, daemon.name))));
}

// runs has the newest first.
function runs(job, now) {
  const rows = job.runs.toReversed().slice(0, shownRuns).map((run) => row(
    el('span', `mark ${runTones[run.state]}`, `run ${run.run}: ${run.state}`),
    `${clock(run.started)}, ${age(run.started, run.ended ? Date.parse(run.ended) : now)}`, run.reason));
  return [
    job.next && el('p', 'empty', el('code', '', job.schedule), ` ${job.time_zone}, `, job.paused ? 'paused' : `next at ${clock(job.next)}`),
    ...rows, rows.length === 0 && el('p', 'empty', 'None yet'),
  ];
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

export function serviceDetail(fleet, name, extras, now) {
  const svc = fleet.services.find((other) => other.name === name);
  if (!svc) return title(name, '', 'There is no such service.');
  const daemons = fleet.racks.flatMap((rack) => rack.hosts.flatMap((host) =>
    host.daemons.filter((daemon) => daemon.service === name).map((daemon) => ({ ...daemon, host: host.name, rack: rack.name }))));
  const storage = fleet.storage.find((other) => other.service === name);
  const isCanary = (daemon) => svc.canaries > 0 && daemon.revision === svc.revision;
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
    svc.job && fetched('Runs', extras.job, (job) => runs(job, now)),
    svc.canaries > 0 && canaries(svc, daemons.filter(isCanary)),
    ...(daemonless || svc.job ? [] : [rollout(svc, daemons), spread(fleet, daemons)]),
    !daemonless && daemonList(daemons, shownDaemons, (daemon) => isCanary(daemon) && 'canary'),
  ];
}
