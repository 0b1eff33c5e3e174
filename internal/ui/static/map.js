// The map: racks as columns, hosts in them, daemons as chips. Only hosts that have changed are built again.

import { byId, count, el, fill, hostState, link, toneOf } from './dom.js';
import { disksInRack } from './storage.js';

// The map takes the first of these at which it fits. Text is `size` rem high, and a rack at least `column` em wide.
// To save layouts, one is not tried with more hosts and daemons than `most`.
const layouts = [
  { density: 'named', size: 1.5, column: 10, most: 100 },
  { density: 'named', size: 1.2, column: 10, most: 200 },
  { density: 'named', size: 1.05, column: 11, most: 400 },
  { density: 'named', size: 0.88, column: 11, most: 800 },
  { density: 'compact', size: 1.1, column: 11, most: 1500 },
  { density: 'compact', size: 0.82, column: 11, most: 4000 },
  { density: 'dense', size: 0.9, column: 5.8, most: 4000 },
  { density: 'dense', size: 0.69, column: 5.8, most: 8000 },
  { density: 'dense', size: 0.58, column: 5.8, most: Infinity },
];

let racks = new Map();
let hosts = new Map();
let fitted = '';

function chip(daemon) {
  const node = link('service', daemon.service, `chip mark ${toneOf(daemon.state)}`,
    el('span', '', daemon.service, el('small', '', ` ${daemon.ordinal}`, daemon.role && ` ${daemon.role}`)));
  node.title = `${daemon.name}: ${daemon.state}${daemon.reason ? `\n${daemon.reason}` : ''}`;
  node.ariaLabel = `${daemon.name}: ${daemon.state}`;
  node.tabIndex = -1;
  node.dataset.service = daemon.service;
  return node;
}

function hostNode(host) {
  const state = hostState(host);
  const troubled = state !== 'online';
  const name = link('host', host.name, troubled ? `name mark ${toneOf(state)}` : 'name', el('span', '', host.name));
  const node = el('div', `host ${troubled ? `troubled ${toneOf(state)}` : ''}`,
    name, el('small', 'note', troubled ? state : host.addr), el('div', 'chips', host.daemons.map(chip)));
  node.title = name.ariaLabel = `${host.name}: ${state}${host.reason ? `\n${host.reason}` : ''}`;
  return node;
}

function rackEntry(name) {
  const entry = { tally: el('span', 'tally'), disks: el('div'), body: el('div', 'hosts') };
  entry.node = el('section', 'rack', el('h3', '', el('span', '', name), entry.tally), entry.disks, entry.body);
  entry.node.title = name;
  return entry;
}

// arrange moves only the nodes that are out of place.
function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  [...parent.children].filter((child) => !wanted.has(child)).forEach((child) => child.remove());
  nodes.forEach((node, i) => {
    if (parent.children[i] !== node) parent.insertBefore(node, parent.children[i] ?? null);
  });
}

export function drawMap(latest, storage) {
  const [oldRacks, oldHosts] = [racks, hosts];
  [racks, hosts] = [new Map(), new Map()];
  for (const rack of latest) {
    const entry = oldRacks.get(rack.name) ?? rackEntry(rack.name);
    entry.hosts = rack.hosts.map((host) => {
      const text = JSON.stringify(host);
      const old = oldHosts.get(host.name);
      hosts.set(host.name, old?.text === text ? old : { host, text, node: hostNode(host) });
      return hosts.get(host.name);
    });
    arrange(entry.body, entry.hosts.map(({ node }) => node));
    fill(entry.disks, disksInRack(storage, rack.name));
    racks.set(rack.name, entry);
  }
  const nodes = [...racks.values()].map(({ node }) => node);
  arrange(byId('map'), nodes.length > 0 ? nodes : [el('p', 'empty', 'No hosts yet. ', el('code', '', 'orchctl host add'), ' enrols one.')]);
}

export function clearMap() {
  drawMap([], []);
  fitted = '';
}

// highlight dims all but the chosen service's daemons, and all but the hosts whose name or address has the text.
export function highlight(choice, text) {
  const { classList } = byId('map');
  classList.toggle('choosing', Boolean(choice.service));
  classList.toggle('finding', text !== '');
  for (const rack of racks.values()) {
    let chosen = 0;
    for (const { host, node } of rack.hosts) {
      node.classList.toggle('chosen', host.name === choice.host);
      node.classList.toggle('found', text !== '' && `${host.name} ${host.addr}`.toLowerCase().includes(text.toLowerCase()));
      for (const daemon of node.lastChild.children) {
        chosen += daemon.classList.toggle('chosen', daemon.dataset.service === choice.service);
      }
    }
    rack.tally.textContent = choice.service ? String(chosen) : count(rack.hosts.length, 'host');
  }
}

export function fitMap() {
  const map = byId('map');
  const things = [...hosts.values()].reduce((total, { host }) => total + 1 + host.daemons.length, 0);
  const fits = () => map.scrollHeight <= map.clientHeight;
  const shape = () => [things, racks.size, map.offsetWidth, map.offsetHeight, fits()].join();
  if (racks.size === 0 || (fitted && fitted === shape())) return;
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const width = map.offsetWidth;
  for (const { density, size, column } of layouts.filter(({ most }) => things <= most)) {
    const rows = Math.ceil(racks.size / Math.max(Math.floor(width / (size * column * rem)), 1));
    // Larger text is not worth a second row of racks.
    if (size > 1 && rows > 1) continue;
    map.dataset.density = density;
    map.style.fontSize = `${size}rem`;
    map.style.setProperty('--columns', Math.ceil(racks.size / rows));
    if (fits()) break;
  }
  fitted = shape();
}

new ResizeObserver(() => requestAnimationFrame(fitMap)).observe(byId('map'));
