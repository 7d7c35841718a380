#include "program.h"

#include "dtype.h"
#include "tracking.h"
#include "values.h"

namespace warpgemm {
namespace {

struct Fields {
  Napi::Object object;

  Fields(Napi::Value value) : object(value.As<Napi::Object>()) {}
  Napi::Value get(const char* name) const { return object.Get(name); }
  size_t operator[](const char* name) const { return amount(get(name)); }
  bool flag(const char* name) const { return get(name).ToBoolean(); }
  uint32_t orZero(const char* name) const { return flag(name) ? (*this)[name] : 0; }
  Divisor divisor(const char* name) const { return divisorOf((*this)[name]); }

  static Divisor divisorOf(size_t value) {
    require(value > 0 && value <= INT32_MAX, "a divisor is in range");
    return Divisor::of(value);
  }

  // Returns the array's length.
  template <class T, size_t N>
  uint32_t copy(const char* name, T (&target)[N]) const {
    const auto array = get(name).As<Napi::Array>();
    const uint32_t length = array.Length();
    require(length <= N, "an array fits");
    for (uint32_t i = 0; i < length; ++i) target[i] = amount(array.Get(i));
    return length;
  }
};

Activation activationOf(const std::string& name) {
#define WG_MATCH(enumerator) \
  if (name == #enumerator) return Activation::enumerator;
  WG_ACTIVATIONS(WG_MATCH)
#undef WG_MATCH
  throw Failure("ERR_INTERNAL", "unknown activation " + name);
}

Schedule parseSchedule(Fields f) {
  Schedule s{};
  s.tiles = f["tiles"];
  s.batchTiles = f.divisor("batchTiles");
  s.bandTiles = f.divisor("bandTiles");
  s.bandRows = f.divisor("bandRows");
  s.lastBandRows = f.divisor("lastBandRows");
  s.lastBand = f["lastBand"];
  s.tileCols = f["tileCols"];
  s.batches = f.divisor("batches");
  s.sliceBlocks = f["sliceBlocks"];
  s.longSlices = f["longSlices"];
  s.clusterM = f["clusterM"];
  s.clusterN = f["clusterN"];
  s.clusterK = f["clusterK"];
  s.tileM = f["tileM"];
  s.tileN = f["tileN"];
  return s;
}

SharedLayout parseShared(Fields f) {
  SharedLayout s{};
  s.stages = f["stages"];
  s.stageBytes = f["stageBytes"];
  s.bOffset = f["bOffset"];
  s.annexOffset = f.orZero("annexOffset");
  s.loadBytes = f["loadBytes"];
  s.stagingOffset = f["stagingOffset"];
  s.warpStagingBytes = f["warpStagingBytes"];
  s.partialsOffset = f["partialsOffset"];
  return s;
}

RepackJob parseRepack(Fields f) {
  return {uint32_t(f["words"]), uint32_t(f["blocks"]), uint32_t(f["elementBytes"]), f.divisor("rowWords"),
          f.divisor("rows")};
}

Blocks parseBlocks(Napi::Value annex) {
  if (!annex.ToBoolean()) return {};
  return {Fields(annex).divisor("free"), Fields(annex).divisor("depth")};
}

Window parseWindow(Fields f) {
  return {f.divisor("places"),  f.divisor("taps"),     int32_t(f["extent"]),
          int32_t(f["stride"]), int32_t(f["padding"]), int32_t(f["dilation"])};
}

Patches parsePatches(Fields f) {
  return {parseWindow(f.get("down")), parseWindow(f.get("across")), f.divisor("tapDepth"),
          int32_t(f["images"]), int32_t(f["depth"])};
}

Pass parsePass(Fields f) {
  return {f.flag("quads"),    f.flag("multiplies"), f.flag("causal"),  f.flag("centres"),
          f.flag("measures"), f.flag("applies"),    f.orZero("keeps"), f.orZero("room")};
}

View parseView(Fields f) {
  View view{};
  view.rowStride = f["rowStride"];
  view.colStride = f["colStride"];
  view.rows = f["rows"];
  view.cols = f["cols"];
  view.dtype = dtypeOf(f.get("dtype"));
  view.transposed = f.flag("transposed");
  view.alignment = f["alignment"];
  f.copy("batchStrides", view.batchStrides);
  return view;
}

size_t reachOf(const Params& p, const View& view) {
  if (view.rows == 0 || view.cols == 0) return 0;
  if (const Patches& g = p.patches; g.images && &view == &p.a)
    return size_t(g.images) * g.down.extent * g.across.extent * g.depth * sizeOf(view.dtype);
  size_t last = (view.rows - 1) * view.rowStride + (view.cols - 1) * view.colStride;
  for (int axis = 0; axis < p.batchAxes; ++axis)
    last += (p.batchShape[axis].value - 1) * view.batchStrides[axis];
  return (last + 1) * sizeOf(view.dtype);
}

TensorMapSpec parseMap(Fields f, DType dtype, bool tf32) {
  TensorMapSpec spec{dtype,
                     tf32,
                     {},
                     {},
                     {uint32_t(f["lineBytes"] / sizeOf(dtype)), uint32_t(f["boxRows"]), 1, 1, 1},
                     std::nullopt,
                     uint32_t(f["promotion"])};
  f.copy("extents", spec.extents);
  f.copy("strideBytes", spec.strideBytes);
  return spec;
}

}  // namespace

Program::Step Program::parseStep(Queue& queue, Napi::Object source) {
  const Fields f(source);
  Step step{};
  Launch& launch = step.launch;
  Params& p = launch.params;
  p.schedule = parseSchedule(f.get("schedule"));
  if (f.flag("shared")) p.shared = parseShared(f.get("shared"));
  p.prefetchBlocks = f.orZero("prefetchBlocks");
  launch.earlyBlocks = f.orZero("earlyBlocks");
  p.gated = f.flag("gated");
  p.tf32 = f.flag("tf32");
  p.integerSums = f.flag("integerSums");
  p.scaleSteps = f.orZero("scaleSteps");
  p.team = f.orZero("team");
  if (f.flag("patches")) p.patches = parsePatches(f.get("patches"));
  if (f.flag("pass")) p.pass = parsePass(f.get("pass"));
  if (f.flag("seed")) p.seed = f["seed"];
  if (f.flag("repack")) {
    const auto jobs = f.get("repack").As<Napi::Array>();
    for (uint32_t i = 0; i < lesser(jobs.Length(), 2u); ++i) p.repack[i] = parseRepack(jobs.Get(i));
  }
  step.takesScalars = f.flag("activation");
  if (step.takesScalars) p.activation = activationOf(text(f.get("activation")));
  size_t batchShape[kMaxBatchAxes] = {1, 1, 1, 1, 1, 1, 1};
  p.batchAxes = f.copy("batchShape", batchShape);
  for (int axis = 0; axis < kMaxBatchAxes; ++axis) p.batchShape[axis] = Fields::divisorOf(batchShape[axis]);

  const auto addView = [&](const char* name, Role role, View Params::*view, TensorMap Params::*map = nullptr,
                           TmaBoxes* boxes = nullptr) {
    if (!f.flag(name)) return;
    const Fields v(f.get(name));
    p.*view = parseView(v);
    Binding binding{view, map, role, v["slot"], v["offset"], reachOf(p, p.*view), std::nullopt};
    require(binding.slot <= Arguments::kScratch, "a slot is in range");
    if (map && v.flag("tma")) {
      const Fields tma(v.get("tma"));
      binding.mapSpec = parseMap(tma, (p.*view).dtype, p.tf32 && role != kOut);
      if (role == kA && p.patches.images) binding.mapSpec->patches = p.patches;
      *boxes = {uint32_t(tma["boxRows"]), uint32_t(tma["boxes"]), int32_t(tma["lastStart"]),
                tma.flag("streams")};
    }
    step.bindings.push_back(binding);
  };
  addView("a", kA, &Params::a, &Params::aMap, &p.shared.a);
  addView("b", kB, &Params::b, &Params::bMap, &p.shared.b);
  addView("out", kOut, &Params::out, &Params::outMap, &p.shared.out);
  addView("c", kC, &Params::c);
  addView("bias", kBias, &Params::bias);
  addView("offsets", kOffsets, &Params::offsets);
  addView("rows", kRows, &Params::rows);
  addView("aAnnex", kAAnnex, &Params::aAnnex);
  addView("bAnnex", kBAnnex, &Params::bAnnex);
  p.aBlocks = parseBlocks(f.get("aAnnex"));
  p.bBlocks = parseBlocks(f.get("bAnnex"));

  launch.blocks = f["blocks"];
  launch.threads = f["threads"];
  launch.sharedBytes = f["sharedBytes"];
  launch.cluster = p.schedule.clusterM * p.schedule.clusterN * p.schedule.clusterK;
  require(queue.resolve(text(f.get("kernel")), launch), "the kernel is in this build");
  return step;
}

Program::Program(Queue& queue, Napi::Object plan) : queue(queue) {
  const Fields f(plan);
  scratchBytes_ = f["scratchBytes"];
  outBytes_ = f["outBytes"];
  checks_ = f.flag("checks");
  const auto steps = f.get("steps").As<Napi::Array>();
  for (uint32_t i = 0; i < steps.Length(); ++i)
    steps_.push_back(parseStep(queue, steps.Get(i).As<Napi::Object>()));
}

void Program::bind(Step& step, const Arguments& arguments) {
  Params& p = step.launch.params;
  for (const Binding& binding : step.bindings) {
    const Buffer* buffer = arguments.buffers[binding.slot].get();
    const size_t offset = arguments.offsets[binding.slot] + binding.offset;
    View& view = p.*binding.view;
    require(buffer && buffer->queue == &queue, "an operand is on the queue's device");
    require(binding.reach == 0 || offset + binding.reach <= buffer->bytes, "a view lies within its storage");
    require((offset & (greater<size_t>(view.alignment, 1) - 1)) == 0, "a view is as aligned as planned");
    char* data = buffer->data + offset;
    if (binding.mapSpec && data != view.data) queue.encode(*binding.mapSpec, data, p.*binding.map);
    view.data = data;
    step.launch.ranges[binding.role] = {data, data + binding.reach};
  }
  if (!step.takesScalars) return;
  p.alpha = arguments.alpha;
  p.beta = arguments.beta;
  p.fused = p.alpha != 1 || p.c.data || p.bias.data || p.activation != Activation::none;
}

void Program::run(Arguments& arguments, Sequence* recording) {
  if (scratchBytes_) arguments.buffers[Arguments::kScratch] = queue.scratch(scratchBytes_);
  for (Step& step : steps_) bind(step, arguments);
  require(arguments.buffers[0] != nullptr, "a program has an output");
  const size_t first = recording ? recording->launches.size() : 0;
  Flow flow{arguments.buffers[0].get(), {}, checks_, first, first + steps_.size()};
  for (int slot = outBytes_ < flow.out->bytes ? 0 : 1; slot < Arguments::kOperands; ++slot)
    flow.inputs[slot] = arguments.buffers[slot].get();
  if (recording) {
    recording->flows.push_back(flow);
    for (Step& step : steps_) {
      step.launch.params.status = {};
      recording->launches.push_back(step.launch);
    }
    for (int slot = 0; slot <= Arguments::kScratch; ++slot) {
      if (const BufferRef& buffer = arguments.buffers[slot])
        (slot == Arguments::kScratch ? recording->scratch : recording->buffers).push_back(buffer);
    }
    return;
  }
  track(flow, [&](size_t i) -> Launch& { return steps_[i].launch; });
  for (const Step& step : steps_) queue.submit(step.launch, arguments.buffers);
  queue.throttle(steps_.size());
}

}  // namespace warpgemm
