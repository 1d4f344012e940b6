import MiniSearch from "minisearch";
import { isForModel } from "./apps.js";
import type { CatalogTool } from "./ids.js";
import { SearchWords } from "./search-words.js";
import { shapeOf } from "./shape.js";

const LONGEST_QUERY = 1000;
const LONGEST_FIELD = 2000;
/** A word counts once in a tool's summary, however often it stands there, so that matching more of a query wins. */
const BOOST = { summary: 1, name: 0.3, details: 0.35 };
const SYNONYM_WEIGHT = 0.7;

/** Ranks tools for a task described in words. */
export class ToolSearch<T extends CatalogTool> {
  private readonly words = new SearchWords();
  private readonly index = new MiniSearch({
    fields: Object.keys(BOOST),
    tokenize: (text) => [...new Set(this.words.terms(text.slice(0, LONGEST_FIELD)))],
    processTerm: (term) => term,
    searchOptions: { boost: BOOST, tokenize: (term) => [term] },
  });

  private readonly offered: T[];

  constructor(readonly tools: T[]) {
    this.offered = tools.filter(({ definition }) => isForModel(definition));
    this.index.addAll(this.offered.map((tool, id) => ({ id, ...fieldsOf(tool) })));
  }

  /** The best first. A tool's own id or name comes before everything else. */
  find(query: string, most: number): T[] {
    const text = query.slice(0, LONGEST_QUERY).trim();
    const scores = new Map<number, number>();
    for (const term of new Set(this.words.terms(text))) {
      for (const [id, score] of this.scoresOf(term)) scores.set(id, (scores.get(id) ?? 0) + score);
    }
    const ranked = [...scores].sort((a, b) => b[1] - a[1]).flatMap(([id]) => this.offered[id] ?? []);
    const named = this.offered.filter(({ id, name }) => id === text || name === text);
    return [...new Set([...named, ...ranked])].slice(0, most);
  }

  /** Each tool's best match for the word or for one of its synonyms. */
  private scoresOf(term: string): Map<number, number> {
    const exact = this.index.search(term);
    const isLong = term.length > 3;
    const own = exact.length > 0 ? exact : this.index.search(term, { prefix: isLong, fuzzy: isLong && 0.2 });
    const scores = new Map<number, number>(own.map(({ id, score }) => [id, score]));
    // A rare synonym must not outweigh the word that was typed.
    const ceiling = exact.find(({ match }) => match[term]?.includes("summary"))?.score ?? Number.POSITIVE_INFINITY;
    for (const { id, score } of this.words.related(term).flatMap((synonym) => this.index.search(synonym)))
      scores.set(id, Math.max(scores.get(id) ?? 0, SYNONYM_WEIGHT * Math.min(score, ceiling)));
    return scores;
  }
}

function fieldsOf({ server, name, definition }: CatalogTool): Record<keyof typeof BOOST, string> {
  const { title = "", description = "", inputSchema } = definition;
  const [sentence = ""] = description.trim().split(/\.\s|\n/, 1);
  const parameters = [...shapeOf(inputSchema, inputSchema).properties].map(([key, member]) => {
    const shape = shapeOf(member, inputSchema);
    return [key, ...shape.choices.filter((choice) => typeof choice === "string"), shape.description].join(" ");
  });
  return {
    summary: `${server} ${name} ${title} ${sentence}`,
    name,
    details: `${description.trim().slice(sentence.length, LONGEST_FIELD / 2)} ${parameters.join(" ")}`,
  };
}
