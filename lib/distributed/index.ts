export type { GatherOptions, ScatterOptions } from './collectives';
export { connect } from './connect';
export type { Group } from './group';
export type { ConnectOptions } from './launch';
export type { ColumnOptions } from './products';
export { loadShards, shard, shardRange, type Place, type ShardOptions, type Split } from './shard';
