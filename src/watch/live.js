// live.js: follows the fit in the banner, and loads the page again when there is a new one.
'use strict';

/**
 * @typedef {object} FitStatus
 * @property {string} phase
 * @property {number | null} share
 * @property {boolean} finishing
 * @property {string} details
 */

// The report's own script shares the page, so only ringkmWatch is global.
{
  const POLL_MILLISECONDS = 300;
  const QUIET_MILLISECONDS = 1500;
  const STALE_SECONDS = 15;
  const RELOADED_KEY = `ringkm-watch ${location.pathname}`;

  const banner = /** @type {HTMLElement} */ (document.getElementById('watch'));
  const version = String(banner.dataset.version);
  const phase = document.createElement('b');
  const bar = document.createElement('progress');
  const details = document.createElement('span');
  const label = document.createElement('label');
  const hold = document.createElement('input');

  let pressed = false;
  let lastTouched = -Infinity;

  /** A reload would end a drag, or lose what is being typed. */
  const readerIsBusy = () => hold.checked || pressed ||
    performance.now() - lastTouched < QUIET_MILLISECONDS;

  /** @param {string} reason */
  const showStopped = (reason) => {
    phase.textContent = 'stopped';
    details.textContent = reason;
    bar.hidden = true;
  };

  /**
   * @param {string} latest version of the page
   * @param {number} written in seconds since 1970
   * @param {FitStatus | null} status
   */
  const ringkmWatch = (latest, written, status) => {
    if (Date.now() / 1000 - written > STALE_SECONDS) {
      showStopped('No word from ringkm-watch.');
      return;
    }
    phase.textContent = status ? status.phase : 'waiting';
    details.textContent = status ? status.details : 'No fit is running.';
    if (status && status.finishing) details.textContent += ' (finishing)';
    bar.hidden = false;
    if (status && status.share !== null) bar.value = status.share;
    else bar.removeAttribute('value');

    // The script is written after the page, so it may still name the version before.
    if (latest > version && !readerIsBusy()) location.reload();
  };

  /** The script goes when the last page is written; or this page is a copy, which is tried once. */
  const onMissing = () => {
    showStopped('This page is no longer being updated.');
    if (sessionStorage.getItem(RELOADED_KEY) === version) return;
    if (readerIsBusy()) {
      setTimeout(onMissing, POLL_MILLISECONDS);
      return;
    }
    sessionStorage.setItem(RELOADED_KEY, version);
    location.reload();
  };

  const poll = () => {
    const script = document.createElement('script');
    script.src = `${location.href.replace(/[?#].*/, '')}.live.js?${Date.now()}`;
    script.onerror = onMissing;
    script.onload = () => {
      script.remove();
      setTimeout(poll, POLL_MILLISECONDS);
    };
    document.head.append(script);
  };

  hold.type = 'checkbox';
  label.append(hold, 'Hold the picture');
  banner.append(phase, bar, details, label);
  for (const kind of ['pointerdown', 'pointerup', 'pointercancel', 'keydown', 'wheel']) {
    addEventListener(kind, () => {
      if (kind.startsWith('pointer')) pressed = kind === 'pointerdown';
      lastTouched = performance.now();
    }, {capture: true, passive: true});
  }
  addEventListener('pointermove', (event) => { pressed = event.buttons !== 0; });
  Object.assign(window, {ringkmWatch});
  poll();
}
