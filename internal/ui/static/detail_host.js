// The side panel for a host, and for a daemon.

import { age, clock, count, el, hostState, link, size, toneOf } from './dom.js';
import { bar, daemonList, fetched, row, title, usage } from './panel.js';

const sum = (daemons, field) => daemons.reduce((total, daemon) => total + daemon[field], 0);

// machine shows what the daemons use. The host's other processes are not counted.
function machine({ facts, capacity, free }, daemons) {
  if (!facts) return [el('p', 'empty', 'It has not answered this leader yet.')];
  const [cpu, memory] = [sum(daemons, 'cpu'), sum(daemons, 'memory')];
  return [
    el('p', 'empty', `${facts.os}, ${facts.arch}, kernel ${facts.kernel}`),
    bar('CPU', cpu, facts.cpus, `${cpu.toFixed(2)} of ${count(facts.cpus, 'CPU')}`),
    bar('Memory', memory, facts.memory, `${size(memory)} of ${size(facts.memory)}`),
    el('p', 'empty', 'As used by its daemons.', capacity && ` Free for placement: ${free.cpu} CPU, ${free.memory < 0 ? '-' : ''}${size(Math.abs(free.memory))}.`),
  ];
}

function disks({ facts }) {
  const rows = (facts?.disks ?? []).map((disk) =>
    row(el('span', '', disk.path, ' ', el('small', '', disk.model)), `${size(disk.size)} ${disk.rotational ? 'hdd' : 'ssd'}`));
  return rows.length > 0 ? rows : [el('p', 'empty', 'None')];
}

export function hostDetail(fleet, name, extras) {
  const rack = fleet.racks.find(({ hosts }) => hosts.some((host) => host.name === name));
  if (!rack) return title(name, '', 'There is no such host.');
  const host = rack.hosts.find((other) => other.name === name);
  const state = hostState(host);
  const measured = extras.daemons?.value ?? [];
  const usageOf = (daemon) => measured.filter((other) => other.name === daemon.name && other.started).map(usage)[0];
  return [
    ...title(name, state, state !== host.reach ? host.reach : host.status, `rack ${rack.name}`, host.addr),
    host.reason && el('p', `reason ${toneOf(state)}`, host.reason),
    fetched('Machine', extras.host, (found) => machine(found, measured)),
    fetched('Disks', extras.host, disks),
    daemonList(host.daemons, Infinity, usageOf),
  ];
}

function log({ lines, times }) {
  if (lines.length === 0) return [el('p', 'empty', 'It has printed nothing.')];
  // The outer box has its content reversed, which keeps it scrolled to the end.
  return [el('div', 'log', el('pre', '', ...lines.map((line, i) => [times?.[i] && el('time', '', `${clock(times[i])} `), `${line}\n`])))];
}

export function daemonDetail(_fleet, name, extras, now) {
  const daemon = extras.daemon?.value;
  if (!daemon) return title(name, '', extras.daemon?.error ?? 'Loading…');
  return [
    ...title(name, daemon.state, daemon.role, `revision ${daemon.revision}`, daemon.started && `up for ${age(daemon.started, now)}`,
      daemon.restarts > 0 && count(daemon.restarts, 'restart'), daemon.started && usage(daemon)),
    el('p', 'facts', link('service', daemon.service, 'link', `service ${daemon.service}`), link('host', daemon.host, 'link', `host ${daemon.host}`)),
    daemon.reason && el('p', `reason ${toneOf(daemon.state)}`, daemon.reason),
    fetched('Log', extras.log, log),
  ];
}
