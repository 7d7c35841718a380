/** The distinct convolutions of ResNet-50, version 1.5: the image's side, channels, filters, the filter's side, stride. */
export const RESNET_LAYERS: readonly (readonly [number, number, number, number, number])[] = [
  [224, 3, 64, 7, 2],
  [56, 64, 64, 1, 1],
  [56, 64, 64, 3, 1],
  [56, 64, 256, 1, 1],
  [56, 256, 64, 1, 1],
  // Each later stage halves the side and doubles the channels.
  ...[1, 2, 4].flatMap((scale) => {
    const [side, width] = [56 / scale, 128 * scale];
    return [
      [side, 2 * width, width, 1, 1],
      [side, width, width, 3, 2],
      [side, 2 * width, 4 * width, 1, 2],
      [side / 2, width, 4 * width, 1, 1],
      [side / 2, 4 * width, width, 1, 1],
      [side / 2, width, width, 3, 1],
    ] as const;
  }),
];
