/** The distinct dense linear layers of six public models, from their configurations: name, N, K. */
export const LAYERS: readonly (readonly [string, number, number])[] = [
  ['Llama-3-8B q_proj', 4096, 4096],
  ['Llama-3-8B k_proj/v_proj', 1024, 4096],
  ['Llama-3-8B qkv_fused', 6144, 4096],
  ['Llama-3-8B gate_proj/up_proj', 14336, 4096],
  ['Llama-3-8B gate_up_fused', 28672, 4096],
  ['Llama-3-8B down_proj', 4096, 14336],
  ['Llama-3-8B lm_head', 128256, 4096],
  ['Gemma-3-27B q_proj', 4096, 5376],
  ['Gemma-3-27B k_proj/v_proj', 2048, 5376],
  ['Gemma-3-27B qkv_fused', 8192, 5376],
  ['Gemma-3-27B o_proj', 5376, 4096],
  ['Gemma-3-27B gate_proj/up_proj', 21504, 5376],
  ['Gemma-3-27B gate_up_fused', 43008, 5376],
  ['Gemma-3-27B down_proj', 5376, 21504],
  ['Gemma-3-27B lm_head', 262144, 5376],
  ['GPT-2 c_attn', 2304, 768],
  ['GPT-2 attn_c_proj', 768, 768],
  ['GPT-2 mlp_c_fc', 3072, 768],
  ['GPT-2 mlp_c_proj', 768, 3072],
  ['GPT-2 lm_head', 50257, 768],
  ['BERT-base mlm_head', 30522, 768],
  ['Mixtral-8x7B router', 8, 4096],
  ['Mixtral-8x7B lm_head', 32000, 4096],
  ['DeepSeek-V3 q_a_proj', 1536, 7168],
  ['DeepSeek-V3 q_b_proj', 24576, 1536],
  ['DeepSeek-V3 kv_a_proj', 576, 7168],
  ['DeepSeek-V3 q_a_kv_a_fused', 2112, 7168],
  ['DeepSeek-V3 kv_b_proj', 32768, 512],
  ['DeepSeek-V3 o_proj', 7168, 16384],
  ['DeepSeek-V3 dense_gate_proj/up_proj', 18432, 7168],
  ['DeepSeek-V3 dense_gate_up_fused', 36864, 7168],
  ['DeepSeek-V3 dense_down_proj', 7168, 18432],
  ['DeepSeek-V3 router', 256, 7168],
  ['DeepSeek-V3 shared_gate_proj/up_proj', 2048, 7168],
  ['DeepSeek-V3 shared_gate_up_fused', 4096, 7168],
  ['DeepSeek-V3 shared_down_proj', 7168, 2048],
  ['DeepSeek-V3 lm_head', 129280, 7168],
];

const named = (pattern: RegExp): typeof LAYERS => LAYERS.filter(([name]) => pattern.test(name));

/** Those that are followed by a bias, an activation or a residual sum. */
export const FEED_FORWARD_LAYERS = named(/mlp_c_|Llama-3-8B (q|gate|down)_proj/);

/** With N the width of the result, which is half that of the weights. */
export const GATED_LAYERS = named(/gate_proj/);

/** Name, N, K, experts, and experts for each token. */
export const EXPERT_LAYERS: readonly (readonly [string, number, number, number, number])[] = [
  ['Mixtral-8x7B expert_gate_up_fused', 28672, 4096, 8, 2],
  ['Mixtral-8x7B expert_down_proj', 4096, 14336, 8, 2],
  ['DeepSeek-V3 expert_gate_up_fused', 4096, 7168, 256, 8],
  ['DeepSeek-V3 expert_down_proj', 7168, 2048, 256, 8],
  ['small experts, gate and up', 1536, 2048, 128, 8],
  ['small experts, down', 2048, 768, 128, 8],
];
