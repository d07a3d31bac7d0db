"""From what was perceived to events: signals, the policy and the event tracker."""
