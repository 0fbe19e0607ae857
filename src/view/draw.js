// draw.js: finding and making elements, printing numbers, and redrawing the ticks of an axis.
//
// Ticks and peak labels are placed here and in spectrum.js as well as in svg.c and spectrum.c. Both
// are needed: ringkm_plot's pictures must be whole without a script, and the server cannot draw
// ahead every zoom and every node that a reader may choose. Keep their rules alike.
'use strict';

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */
/** @typedef {{low: number, high: number, from: number, to: number}} Scale */
/** @typedef {{at: number, text: string}} Tick */

/**
 * @param {string} selector of an element that the page is known to have
 * @param {ParentNode} within
 */
function one(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/** @param {string} selector */
function all(selector) {
  return Array.from(document.querySelectorAll(selector));
}

/**
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
function assign(element, attributes) {
  for (const name in attributes) element.setAttribute(name, String(attributes[name]));
}

/**
 * @param {Element} parent whose kind, HTML or SVG, the new element shares
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} text
 */
function add(parent, tag, attributes = {}, text = '') {
  const element = document.createElementNS(parent.namespaceURI, tag);
  assign(element, attributes);
  element.textContent = text;
  return /** @type {HTMLElement} */ (parent.appendChild(element));
}

/**
 * @param {Element} element
 * @param {string} name
 * @returns {number[]} the numbers in that attribute
 */
function numbersIn(element, name) {
  return ((element.getAttribute(name) || '').match(/-?[\d.]+(e[-+]?\d+)?/g) || []).map(Number);
}

/**
 * @param {Element} figure
 * @returns {Box}
 */
function frameOf(figure) {
  const frame = one('.frame', figure);
  const [left, top, width, height] =
    ['x', 'y', 'width', 'height'].map((name) => numbersIn(frame, name)[0]);
  return {left, top, right: left + width, bottom: top + height};
}

/**
 * @param {Element} figure
 * @param {MouseEvent} event
 * @returns {Point} in the units of the figure's picture
 */
function pointerIn(figure, event) {
  const svg = /** @type {SVGSVGElement} */ (figure.querySelector('svg'));
  const toScreen = /** @type {DOMMatrix} */ (svg.getScreenCTM());
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(toScreen.inverse());
}

/**
 * @param {Scale} scale
 * @param {number} value
 */
function scaleAt(scale, value) {
  return scale.from + (value - scale.low) / (scale.high - scale.low) * (scale.to - scale.from);
}

/**
 * @param {Scale} scale
 * @param {number} place
 */
function valueAt(scale, place) {
  return scaleAt({low: scale.from, high: scale.to, from: scale.low, to: scale.high}, place);
}

/**
 * @param {number} value
 * @param {number} digits
 */
function printNumber(value, digits) {
  const rounded = Number(value.toPrecision(digits));
  const far = rounded !== 0 && (Math.abs(rounded) >= 1e7 || Math.abs(rounded) < 1e-4);
  return (far ? rounded.toExponential() : String(rounded)).replace(/^-/, '\u2212');
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => least <= factor * power) || 10);
}

/**
 * @param {Scale} scale
 * @param {number} spacing the least, in the picture's units
 * @returns {Tick[]}
 */
function roundTicks(scale, spacing) {
  const step = roundStep((scale.high - scale.low) * spacing / Math.abs(scale.to - scale.from));
  return Array.from({length: 64}, (_, i) => (Math.ceil(scale.low / step) + i) * step)
    .filter((value) => value <= scale.high)
    .map((value) => ({at: scaleAt(scale, value), text: printNumber(value, 14)}));
}

/**
 * Replaces the ticks that svg.c drew.
 * @param {Element} figure
 * @param {'x' | 'y'} axis
 * @param {Tick[]} ticks
 */
function drawTicks(figure, axis, ticks) {
  const group = one(`.${axis}-ticks`, figure);
  const {left, bottom} = frameOf(figure);

  group.replaceChildren();
  for (const {at, text} of ticks) {
    const [d, x, y, anchor] = axis === 'x' ?
      [`M${at} ${bottom}v4`, at, bottom + 17, 'middle'] :
      [`M${left} ${at}h-4`, left - 7, at + 4, 'end'];
    add(group, 'path', {d, stroke: '#56616d'});
    add(group, 'text', {x, y, 'text-anchor': anchor}, text);
  }
}
