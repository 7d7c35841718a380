export type { Path } from './file';
export { loadNpy, saveNpy } from './npy';
export { loadSafetensors, saveSafetensors, type SafetensorsOptions } from './safetensors';
export type { LoadOptions } from './stream';
