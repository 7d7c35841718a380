/** Whether this thread is inside capture(). */
import { failure } from './errors';

export const recording = { active: false };

export function refuseInCapture(operation: string): void {
  if (recording.active) {
    throw failure(
      'ERR_CAPTURE',
      `${operation} cannot run inside capture(), which only records device operations`,
    );
  }
}
