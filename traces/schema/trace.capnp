# A Sluice trace is a stream of Record messages, unpacked and of one segment each: a header, any number of chunks of
# events and of choices, and a closing. Read one with:
#
#     capnp decode trace.capnp Record < FILE
#
# Names and messages are Data, not Text, because they may hold any bytes. Times are in nanoseconds.
@0x846df48c3115af36;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("sluice::schema");

const magic :UInt64 = 0x7274656369756c73;  # "sluicetr"
const currentVersion :UInt32 = 1;
# It rises only when an older reader would misread a file. New fields and new enumerants do not raise it.

struct Record {
  union {
    header @0 :Header;
    events @1 :EventChunk;
    choices @2 :List(Choice);
    closing @3 :Closing;
  }
}

struct Header {
  magic @0 :UInt64;
  version @1 :UInt32;  # These two keep their places in every version.
  simulated @2 :Bool;  # false for a recording from production
  scenario @3 :Data;
  seed @4 :UInt64;
  options @5 :List(Option);
  script @6 :Data;
  build @7 :Data;

  struct Option {
    name @0 :Data;
    value @1 :Data;
  }
}

struct EventChunk {
  events @0 :List(Event);
  strings @1 :List(Data);  # the side table; its first entry is empty
}

struct Event {
  # sluice/event.hpp says which fields carry meaning for each kind.
  time @0 :Int64;
  job @1 :UInt64;
  value @2 :UInt64;
  lane @3 :UInt32 = 0xffffffff;
  kind @4 :Kind;
  code @5 :UInt8;
  name @6 :UInt32;  # an index into this chunk's strings
  text @7 :UInt32;  # likewise

  enum Kind {
    laneDeclared @0;
    booted @1;
    stopping @2;
    stopped @3;
    halted @4;
    submitted @5;
    caused @6;
    queued @7;
    admitted @8;
    attemptStarted @9;
    waiting @10;
    alsoAwaiting @11;
    resumed @12;
    refused @13;
    marked @14;
    sectionOpened @15;
    sectionClosed @16;
    bodyEnded @17;
    cleanupStarted @18;
    cleanupEnded @19;
    settled @20;
    threw @21;
    unwound @22;
    abandoned @23;
    unobserved @24;
    inDoubt @25;
    always @26;
    sometimes @27;
    note @28;
    held @29;
    released @30;
    lost @31;
    connected @32;
    disconnected @33;
    sent @34;
    arrived @35;
    read @36;
    discarded @37;
    deviceReceived @38;
    deviceReplied @39;
    deviceState @40;
    faultArmed @41;
    faultFired @42;
    faultPoint @43;
    healed @44;
    called @45;
    callEnded @46;
    statusChanged @47;
    failed @48;
    budgetOpened @49;
    budgetClosed @50;
    wanted @51;
    granted @52;
    returned @53;
    leaseChanged @54;
    listening @55;
    lineChanged @56;
    wireTrouble @57;
    printed @58;
    overdue @59;
    faultStruck @60;
    faultEnded @61;
  }
}

struct Choice {
  kind @0 :Kind;
  who @1 :UInt64;
  where @2 :UInt64;
  nth @3 :UInt64;
  value @4 :UInt64;
  label @5 :Data;

  enum Kind {
    schedule @0;
    draw @1;
    fault @2;
  }
}

struct Closing {
  checksum @0 :UInt64;  # XXH3 (64 bits, seed 0) of the whole file, with these eight bytes taken as zero
  eventCount @1 :UInt64;
  choiceCount @2 :UInt64;
  report @3 :Report;
  whatIf @4 :Data;
}

struct Report {
  verdict @0 :Verdict;
  property @1 :Data;
  message @2 :Data;
  digest @3 :UInt64;
  choices @4 :UInt64;
  faults @5 :UInt64;
  steps @6 :UInt64;
  elapsed @7 :Int64;
  tallies @8 :List(Tally);
  simulated @9 :Bool;
  exercised @10 :List(Tally);
  crash @11 :Data;

  enum Verdict {
    passed @0;
    propertyFailed @1;
    panicked @2;
    deadlock @3;
    livelock @4;
    cleanupFailed @5;
    ruleBroken @6;
    scriptUnmet @7;
    crashed @8;
    unfinished @9;
  }
}

struct Tally {
  kind @0 :Kind;
  name @1 :Data;
  seen @2 :UInt64;
  hit @3 :UInt64;
  cause @4 :Data;

  enum Kind {
    sometimes @0;
    fault @1;
    faultPoint @2;
    job @3;
    chance @4;
    chaos @5;
    guess @6;
  }
}
