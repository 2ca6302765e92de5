import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "src/generated"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "one-var": ["error", "never"] } },
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
      ],
    },
  },
  {
    files: ["src/*.ts", "src/web/**"],
    ignores: ["src/index.ts"],
    rules: {
      "no-restricted-globals": ["error", "Buffer", "process", "setImmediate"],
      "no-restricted-imports": [
        "error",
        { patterns: [{ regex: "^(?!\\.|eventsource-parser$)|/node/", message: "A page loads this file too." }] },
      ],
    },
  },
  {
    files: ["src/browser/**"],
    rules: {
      "no-restricted-globals": ["error", "Buffer", "process", "setImmediate"],
      "@typescript-eslint/no-restricted-imports": [
        "error",
        {
          patterns: [
            { regex: "^(?!\\./)", allowTypeImports: true, message: "A page loads this folder, and nothing else." },
          ],
        },
      ],
    },
  },
);
