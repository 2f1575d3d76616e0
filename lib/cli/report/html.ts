/** An HTML template tag that escapes its values, and the small pieces of markup that the page shares. */
import type { Note, Sentence } from '../../commands/results/note.ts';
import type { NextStep } from '../../core/model/alert.ts';
import { type Harm } from '../../core/model/harm.ts';
import { plain } from '../../core/util/text.ts';

/** Markup that is safe as it is. */
export class Html {
  readonly markup: string;

  constructor(markup: string) {
    this.markup = markup;
  }
}

type Content = Html | string | number | false | undefined | Content[];

const SPECIAL = /[&<>"']/g;

function render(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.reduce<string>((markup, one) => markup + render(one), '');
  if (content === false || content === undefined) return '';
  const text = plain(String(content));
  return text.search(SPECIAL) === -1 ? text : text.replace(SPECIAL, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** Each template's pieces without their indentation. */
const unindented = new WeakMap<TemplateStringsArray, string[]>();

/** Escapes every value that is not `Html`. That is safe inside an element or a quoted attribute. */
export function html(pieces: TemplateStringsArray, ...contents: Content[]): Html {
  const texts = unindented.get(pieces) ?? pieces.map((piece) => piece.replace(/\n\s*/g, '\n'));
  unindented.set(pieces, texts);
  return new Html(texts.reduce((markup, text, index) => markup + text + render(contents[index]), ''));
}

/** The page's script adds the age, and keeps it up to date. */
export function moment(time: string): Html {
  return html`<time datetime="${time}">${time}</time>`;
}

/** A browser would break a line after any hyphen, and a reader would then type a space there. */
function unbroken(command: string): Html {
  return html`${command.split(/( )/).map((word) => (word.includes('-') ? html`<span class="word">${word}</span>` : word))}`;
}

/** Text that may have commands in backticks. */
export function prose(text: string): Html {
  if (!text.includes('`')) return html`${text}`;
  return html`${text.split(/(`[^`]*`)/).map((piece, index) => (index % 2 ? unbroken(piece) : piece))}`;
}

export function sentence(words: Sentence): Html {
  return html`${words.map((piece) => (typeof piece === 'string' ? prose(piece) : moment(piece.time)))}`;
}

export function harmBadge(harm: Harm): Html {
  return html`<span class="badge harm ${harm}">${harm}</span>`;
}

export function addressOf(id: string): string {
  return `#${encodeURIComponent(plain(id).toWellFormed())}`;
}

export function step({ text, command }: NextStep): Html {
  if (!command) return html`<p>${prose(text)}</p>`;
  // prettier-ignore
  return html`<p>${prose(text)}:</p><div class="command"><code tabindex="0">${unbroken(command)}</code><button>Copy</button></div>`;
}

export function note({ tone, words, next = [] }: Note): Html {
  const lead = tone === 'critical' && html`${harmBadge(tone)} `;
  return html`<div class="note ${tone}">
    <p>${lead}${sentence(words)}</p>
    ${next.map(step)}
  </div>`;
}
