// Storage clusters: their health, their capacity, and their disks in each rack.

import { byId, byName, count, el, fill, link, meter, size } from './dom.js';

const gradeTones = { ok: 'good', warning: 'warn', error: 'bad', unknown: 'warn' };

export const toneOfGrade = (storage) => gradeTones[storage.grade] ?? 'warn';
export const healthOf = (storage) => storage.health ?? 'health unknown';

// These take a whole cluster, or one of its racks.
const down = (part) => part.disks - part.disks_up;
const measured = (part) => part.total_bytes > 0;
const usedOfTotal = (part) => `${size(part.used_bytes)} of ${size(part.total_bytes)}`;
const capacityMeter = (part) => measured(part) && meter(part.used_bytes, part.total_bytes);
const disksUp = (part) => `${part.disks_up.toLocaleString('en')} of ${count(part.disks, 'disk')} up`;

function toneOfRack(rack) {
  if (down(rack) === 0) return 'good';
  return rack.disks_up > 0 ? 'warn' : 'bad';
}

function summary(storage) {
  return el('section', 'storage',
    el('h2', '', link('service', storage.service, '', storage.service)),
    el('b', `mark ${toneOfGrade(storage)}`, healthOf(storage)),
    capacityMeter(storage),
    measured(storage) && el('small', '', `${usedOfTotal(storage)} used`),
    storage.disks > 0 && el('small', down(storage) > 0 ? 'short' : '', disksUp(storage)),
    storage.disks === 0 && storage.grade !== 'unknown' && el('small', '', 'no disks'));
}

export function drawStorage(clusters) {
  fill(byId('storage'), clusters.map(summary));
}

// disksInRack has a row for each cluster with disks in the rack, to go below the rack's name on the map.
export function disksInRack(clusters, name) {
  return clusters.flatMap((storage) => storage.racks.filter((rack) => rack.name === name).map((rack) => {
    const row = el('div', `disks ${toneOfRack(rack)}`,
      el('span', 'mark', `${rack.disks_up}/${rack.disks}`, el('span', 'noun', ' disks')),
      measured(rack) && el('span', 'figure', usedOfTotal(rack)),
      capacityMeter(rack));
    row.title = `${storage.service} in ${name}: ${disksUp(rack)}${measured(rack) ? `, ${usedOfTotal(rack)} used` : ''}`;
    return row;
  }));
}

// rackBars has a row for each rack of a cluster. Those with the most disks down come first.
export function rackBars(storage) {
  return storage.racks.toSorted((a, b) => down(b) - down(a) || byName(a, b)).map((rack) =>
    el('div', `bar ${toneOfRack(rack)}`,
      el('span', 'mark', rack.name),
      el('span', '', `${rack.disks_up}/${rack.disks} up`),
      capacityMeter(rack),
      measured(rack) && el('span', 'figure', usedOfTotal(rack))));
}
