export const BLOCK_WIDTH = 220;

/** A card's height, which depends on its outputs alone, so that a change of state never moves the graph. */
export const blockHeight = (outputCount = 1) => 84 + (outputCount > 1 ? outputCount * 24 + 8 : 0);
