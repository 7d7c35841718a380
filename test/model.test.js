// Fitting the cost model.
const { inChild } = require('./support/process');

test('a fit to times made by the model repairs a price that was spoiled', () => {
  const factor = inChild(async () => {
    const { fitPrices, observe } = require('./dist/bench/model/fit');
    const { sweepCases } = require('./dist/bench/model/shapes');
    const { problemOf } = require('./dist/bench/problem');
    const { choiceName } = require('./dist/lib/plan/choice');
    const { candidatesFor } = require('./dist/lib/plan/plan');
    const prices = require('./dist/lib/plan/prices.json');
    const { shortlist } = require('./dist/lib/tune/trial');
    const { H100 } = require('./test/support/targets');

    const cases = sweepCases(1, 56).map((each) => {
      const candidates = shortlist(candidatesFor(problemOf(each), H100, H100.kernels), 30);
      const seconds = Object.fromEntries(
        candidates.map(({ choice, seconds }) => [choiceName(choice), seconds]),
      );
      return observe({ ...each, seconds }, H100);
    });
    const spoiled = structuredClone(prices);
    spoiled.helpers.pack *= 3;
    return (await fitPrices(cases, spoiled)).helpers.pack / prices.helpers.pack;
  });
  expect(factor).toBeCloseTo(1, 1);
});
