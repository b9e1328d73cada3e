// Run from the repository's root.

import js from '@eslint/js';
import globals from 'globals';

const markup = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'srcdoc'];

export default [
  js.configs.recommended,
  { files: ['tests/**', 'packages/**', 'examples/**'], languageOptions: { globals: globals.node } },
  { files: ['crates/**', 'tests/peers/browser/*.mjs'], languageOptions: { globals: globals.browser } },
  {
    files: ['crates/**'],
    rules: {
      eqeqeq: 'error',
      'no-restricted-properties': ['error', ...markup.map((property) => ({ property, message: 'Text stays text.' }))],
    },
  },
];
