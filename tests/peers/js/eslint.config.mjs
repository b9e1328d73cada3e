import js from '@eslint/js';

export default [js.configs.recommended, { languageOptions: { globals: { AbortController: false, console: false, process: false } } }];
