// For toThrow() and rejects: an error with this code whose message matches.
const coded = (code, message = /./) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });

module.exports = { coded };
