import { LanguageDescription, type LanguageSupport } from "@codemirror/language";
import { languages } from "@codemirror/language-data";

/** Fetches the grammar that a file's name suggests, if there is one. It rejects if the fetch fails. */
export async function languageFor(path: string): Promise<LanguageSupport | undefined> {
  const name = path.slice(path.lastIndexOf("/") + 1);
  const description =
    LanguageDescription.matchFilename(languages, name) ??
    LanguageDescription.matchFilename(languages, name.toLowerCase());

  return description?.load();
}
