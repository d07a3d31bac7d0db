CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, source TEXT NOT NULL,
    label TEXT NOT NULL, severity TEXT NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL,
    score REAL NOT NULL, reason TEXT NOT NULL, details TEXT NOT NULL,
    mark TEXT NOT NULL DEFAULT '', keep INTEGER NOT NULL DEFAULT 0,
    key TEXT NOT NULL UNIQUE, stem TEXT NOT NULL, bytes INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE retention (name TEXT PRIMARY KEY, value REAL NOT NULL);
INSERT INTO events VALUES (
    1, '2027-01-02T10:00:00+00:00', 'lobby', 'fire', 'critical', 20, 23, 0.9, 'Saw flames.',
    '{"shares": {"known_events": 1}, "cause": null, "box": [0.1, 0.2, 0.3, 0.4]}',
    'confirmed', 1, 'a', '2027-01-02/fire/100000-0a1b2c3d', 0
);
PRAGMA user_version = 1;
