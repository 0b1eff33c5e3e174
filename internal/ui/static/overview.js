// The header, the problems and the list of services.

import { age, byId, count, el, fill, link, mark, meter, toneOf, wantsNoDaemons } from './dom.js';
import { healthOf, toneOfGrade } from './storage.js';

const shownProblems = 50;
const shownAffected = 8;
const groupFrom = 3;
const contacts = { live: ['good', 'Live'], stale: ['warn', 'Stale'], lost: ['bad', 'No contact'] };
const urgency = ['bad', 'warn', 'busy', 'going', 'idle', 'good'];

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

// verdictOf never says that all is well unless the answer is live.
function verdictOf(fleet, contact) {
  if (contact === 'lost') return ['bad', 'No contact'];
  if (contact === 'stale') return ['warn', 'No leader'];
  if (fleet.problems.length > 0) return ['bad', count(fleet.problems.length, 'problem')];
  const unwell = fleet.storage.find((storage) => storage.grade !== 'ok');
  if (unwell) return [toneOfGrade(unwell), `${unwell.service}: ${healthOf(unwell)}`];
  const operation = fleet.operations?.[0];
  if (operation) return ['busy', `Operation ${operation.id}: ${operation.state}`];
  const changing = fleet.services.filter((svc) => svc.progress === 'working').length;
  return changing > 0 ? ['busy', `${count(changing, 'service')} changing`] : ['good', 'All well'];
}

function total(have, want, label) {
  return el('p', 'total', el('b', have < want ? 'short' : '', have.toLocaleString('en')), ` / ${want.toLocaleString('en')}`, el('small', '', label));
}

export function drawHeader(fleet, contact, otherServer) {
  const [tone, verdict] = verdictOf(fleet, contact);
  fill(byId('verdict'), el('span', `mark ${tone}`, verdict));
  fill(byId('contact'), el('span', `mark ${contacts[contact][0]}`, contacts[contact][1], contact !== 'lost' && otherServer && `, from ${otherServer}`));
  document.title = `${verdict} · orchd`;
  if (!fleet) return;
  const hosts = fleet.racks.flatMap((rack) => rack.hosts);
  const { servers, leader } = fleet.cluster;
  fill(byId('totals'),
    total(sum(fleet.services, (svc) => svc.ready), sum(fleet.services, (svc) => svc.wanted), 'daemons ready'),
    total(sum(hosts, (host) => host.reach === 'online'), hosts.length, 'hosts online'),
    total(sum(servers, (server) => server.healthy), servers.length, leader ? `servers, led by ${leader}` : 'servers, no leader'));
}

function problemRow(problem, now) {
  const [kind, name] = problem.subject.split(' ');
  const view = { service: 'service', job: 'service', host: 'host', operation: 'operation' }[kind];
  const subject = view ? link(view, name, 'mark bad', problem.subject) : el('b', 'mark bad', problem.subject);
  const row = el('div', 'problem', subject, el('time', '', problem.since && age(problem.since, now)), el('span', 'cause', problem.message), el('code', '', problem.next));
  row.title = `${problem.message}\nnext: ${problem.next}`;
  if (problem.affected?.length > 0) row.append(affectedRow(problem.affected));
  return row;
}

function affectedRow(affected) {
  const links = affected.slice(0, shownAffected).map(({ daemon, next }) => [' ', Object.assign(link('daemon', daemon, 'link', daemon), { title: next ?? '' })]);
  return el('span', 'affected', 'affects', ...links, affected.length > shownAffected && ` and ${affected.length - shownAffected} more`);
}

// groupByRack replaces the problems of many hosts in one rack with one problem of that rack.
function groupByRack(problems, racks) {
  const rackOf = new Map(racks.flatMap((rack) => rack.hosts.map((host) => [`host ${host.name}`, rack])));
  return [...Map.groupBy(problems, (problem) => rackOf.get(problem.subject) ?? problem).values()].flatMap((alike) => {
    const rack = rackOf.get(alike[0].subject);
    const troubled = new Set(alike.map(({ subject }) => subject)).size;
    if (!rack || troubled < groupFrom) return alike;
    const [first] = alike;
    const message = `${troubled} of its ${rack.hosts.length} hosts, such as ${first.subject}: ${first.message}`;
    return { ...first, subject: `rack ${rack.name}`, message, affected: alike.flatMap(({ affected }) => affected ?? []) };
  });
}

// drawProblems keeps the servers' order, which has causes first.
export function drawProblems(fleet, now) {
  const problems = groupByRack(fleet.problems, fleet.racks);
  const more = problems.length - shownProblems;
  fill(byId('problems'), problems.slice(0, shownProblems).map((problem) => problemRow(problem, now)),
    more > 0 && el('p', 'more', `and ${more} more, which orchctl status lists`));
}

export function drawServices(fleet, chosen) {
  const rank = (svc) => urgency.indexOf(toneOf(svc.state));
  const rows = fleet.services.toSorted((a, b) => rank(a) - rank(b)).map((svc) => {
    const [figure, gauge] = wantsNoDaemons(svc)
      ? ['', el('span', 'empty', 'no daemons')]
      : [`${svc.ready}/${svc.wanted}`, meter(svc.ready, svc.wanted)];
    const row = link('service', svc.name, `service ${toneOf(svc.state)}`,
      el('b', `mark ${toneOf(svc.state)}`, svc.name), el('span', 'figure', figure),
      gauge, el('small', '', svc.canaries > 0 ? 'Canary' : svc.state, svc.paused && ', paused'));
    if (svc.name === chosen) {
      row.ariaCurrent = 'true';
      row.href = '#';
    }
    return row;
  });
  fill(byId('services'), rows, rows.length === 0 && el('p', 'empty', 'None yet. ', el('code', '', 'orchctl apply'), ' adds one.'));
}

export function drawLegend() {
  fill(byId('legend'), ['Running', 'Creating', 'Failed', 'Unknown', 'Stopped', 'Removing'].map(mark));
}
