// spectrum.js: the center of the selection, drawn into the axes that centers.c made.
'use strict';

const PEAK_LABELS = 12;

class Spectrum {
  /** @param {HTMLElement} figure */
  constructor(figure) {
    this.figure = figure;
    this.frame = frameOf(figure);
    this.peaks = one('.peaks', figure);
    const [low, high] = numbersIn(this.peaks, 'data-x');
    /** @type {Scale} */
    this.x = {low, high, from: this.frame.left, to: this.frame.right};
    /** @type {Scale} */
    this.y = {low: 0, high: 1, from: this.frame.bottom, to: this.frame.top};
    this.center = new Float64Array(data.dims);
    this.top = 0;
  }

  /** @param {Float64Array} center */
  show(center) {
    const low = center.reduce((a, b) => Math.min(a, b), 0);
    const high = center.reduce((a, b) => Math.max(a, b), 0);
    const span = high - low > 1e-290 ? high - low : 1;

    this.center = center;
    this.top = Math.max(high, -low);
    this.y.low = low < -0.1 * span ? low - 0.16 * span : low;
    this.y.high = low + 1.16 * span;
    drawTicks(this.figure, 'y', this.y, 24);

    const [first, second] = all('#spectrum .sticks');
    const split = data.splitAt || data.dims;
    assign(first, {d: this.sticks(0, split)});
    assign(second, {d: this.sticks(split, data.dims)});
    this.labelPeaks();
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  sticks(from, to) {
    const base = scaleAt(this.y, 0).toFixed(2);
    let path = '';
    for (let element = from; element < to; element++) {
      if (this.center[element] === 0) continue;
      const tip = scaleAt(this.y, this.center[element]).toFixed(2);
      path += `M${scaleAt(this.x, element).toFixed(2)} ${base}V${tip}`;
    }
    return path;
  }

  /** Where the axis names every element, the labels give their values. */
  labelPeaks() {
    const named = all('#spectrum .x-ticks text').length === data.dims && data.dims <= 24;
    /** @type {DOMRect[]} */
    const taken = [];

    this.peaks.replaceChildren();
    for (const element of topPeaks(this.center, 2 * PEAK_LABELS)) {
      const value = this.center[element];
      const y = scaleAt(this.y, value) + (value > 0 ? -4 : 12);
      if (!named && (taken.length === PEAK_LABELS || Math.abs(value) < 0.03 * this.top)) break;
      if (y > this.frame.bottom) continue;

      const label = this.placeLabel(named ? this.print(value) : elementName(element), element, y);
      const box = label.getBBox();
      const meets = (/** @type {DOMRect} */ other) => Math.abs(box.y - other.y) < 11 &&
        box.x < other.x + other.width + 3 && other.x < box.x + box.width + 3;
      if (taken.some(meets)) label.remove();
      else taken.push(box);
    }
  }

  /**
   * @param {string} text
   * @param {number} element
   * @param {number} y
   */
  placeLabel(text, element, y) {
    const label = /** @type {SVGTextElement} */ (
      /** @type {Element} */ (add(this.peaks, 'text', {y}, text)));
    const reach = label.getComputedTextLength() / 2 + 2;
    const x = scaleAt(this.x, element);
    assign(label, {x: Math.max(this.frame.left + reach, Math.min(x, this.frame.right - reach))});
    return label;
  }

  /** @param {number} value with no more digits than the page's rounding has left it */
  print(value) {
    const digits = Math.floor(Math.log10(Math.abs(value) / this.top * data.levels)) + 1;
    return printNumber(value, value === 0 ? 1 : Math.max(1, Math.min(digits, 5)));
  }

  /**
   * @param {MouseEvent} event
   * @returns {string} the tallest element near the pointer, and its value
   */
  describe(event) {
    const {x, y} = pointerIn(this.figure, event);
    if (x < this.frame.left || x > this.frame.right || y > this.frame.bottom) return '';
    const [first, last] = [x - 3, x + 3].map((at) =>
      Math.max(0, Math.min(Math.round(valueAt(this.x, at)), data.dims - 1)));
    const element = first + (topPeaks(this.center.subarray(first, last + 1), 1)[0] || 0);
    return `${elementName(element)}: ${this.print(this.center[element])}`;
  }
}
