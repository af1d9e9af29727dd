"""Adds the command `sluice-stacks` to gdb: `gdb -x sluice.py PROGRAM [CORE]`.

It only reads memory, so it works on a core file too. It needs x86-64, and debug information for the library.
"""

import re
from typing import Any, Iterator, NamedTuple, Optional, cast

import gdb
import gdb.unwinder

# In the order that Boost's jump_fcontext saves them, ending with the return address.
SAVED_REGISTERS = ("r12", "r13", "r14", "r15", "rbx", "rbp", "rip")
WORD = 8
MOST_FRAMES = 200


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


def word(number: int) -> gdb.Value:
    return gdb.Value(number).cast(gdb.lookup_type("void").pointer())


def saved_registers(context: int) -> dict[str, gdb.Value]:
    """The size of the saved block depends on Boost's version, so it is read from the code that makes room for it."""
    room = re.search(r"-0x([0-9a-f]+)", gdb.execute("x/2i jump_fcontext", to_string=True) or "")
    if room is None:
        raise gdb.GdbError("jump_fcontext does not begin as this helper expects")
    top = context + int(room.group(1), 16) + WORD
    saved = word(top - WORD * len(SAVED_REGISTERS)).cast(word(0).type.pointer())
    return {"rsp": word(top), **{name: saved[index] for index, name in enumerate(SAVED_REGISTERS)}}


class Graft:
    """An unwinder. While it has registers, a parked stack looks like the caller of the thread's newest frame."""

    def __init__(self) -> None:
        self.name = "sluice"
        self.enabled = True
        self.registers: dict[str, gdb.Value] = {}
        self.level: Optional[int] = None

    def __call__(self, frame: Any) -> Any:
        if not self.registers or self.level not in (None, frame.level()):
            return None
        self.level = frame.level()
        caller = frame.create_unwind_info(FrameId(word(int(self.registers["rsp"]) - WORD), frame.read_register("rip")))
        for name, value in self.registers.items():
            caller.add_saved_register(name, value)
        return caller

    def frames(self, context: int) -> list[str]:
        self.registers, self.level = saved_registers(context), None
        try:
            gdb.invalidate_cached_frames()
            lines: list[str] = []
            frame: Optional[gdb.Frame] = gdb.newest_frame()
            while frame is not None and len(lines) < MOST_FRAMES and frame.name() != "make_fcontext":
                older = frame.older()
                if self.level is not None and frame.level() > self.level:
                    place = frame.find_sal()
                    source = f" at {place.symtab.filename}:{place.line}" if place.symtab else ""
                    lines.append(f"{frame.name() or hex(int(frame.pc()))}{source}")
                frame = older
            return lines
        finally:
            self.registers = {}
            gdb.invalidate_cached_frames()


def text_of(name: gdb.Value) -> str:
    """A sluice::Name's text, with control characters escaped."""
    view = name["text_"]
    size = int(view["_M_len"])
    text = view["_M_str"].string(length=size, errors="backslashreplace") if size else ""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def enumerator(value: gdb.Value) -> str:
    return str(value).rpartition("::")[2]


def children(family: gdb.Value) -> Iterator[gdb.Value]:
    record = gdb.lookup_type("sluice::detail::JobRecord")
    ends = family["children"]["ends_"]
    offset = next(base.bitpos // 8 for base in record.fields() if base.is_base_class and "Family" in (base.name or ""))
    link = ends["next_"]
    while link != ends.address:
        yield word(int(link) - offset).cast(record.pointer()).dereference()
        link = link["next_"]


def jobs(kernel: gdb.Value) -> Iterator[gdb.Value]:
    """Parents first."""
    families = [field.name for field in kernel.type.fields() if str(field.type) == "sluice::detail::Family"]
    pending = [job for name in families for job in children(kernel[str(name)])][::-1]
    while pending:
        job = pending.pop()
        yield job
        scope = job["run"]["outermost"] if job["run"] else None
        own: list[gdb.Value] = []
        while scope:
            own += children(scope["family"])
            scope = scope["inner"]
        pending += own[::-1]


def title(job: gdb.Value) -> str:
    return f"{text_of(job['type']['caption']['name'])}#{int(job['number'])}"


def activity(job: gdb.Value, kernel: gdb.Value) -> str:
    run = job["run"]
    if not run:
        return "has not started"
    if not run["fiber"]["stack"]:
        raise gdb.GdbError("the jobs' stacks are not in this core file: gcore leaves them out, but the kernel does not")
    if run == kernel["running_"]:
        return "is running: see `backtrace`"
    if enumerator(run["parked"]) == "No":
        return "is ready"
    awaited = text_of(run["wait"]["object"])
    return f"waits: {enumerator(run['wait']['kind'])}" + (f" '{awaited}'" if awaited else "")


def find_kernel(expression: str) -> gdb.Value:
    try:
        if expression:
            executor = gdb.parse_and_eval(expression)["executor_"]
            return executor.address.cast(gdb.lookup_type("sluice::detail::Executor").pointer().pointer()).dereference()["kernel"]
        active = gdb.parse_and_eval("'sluice::detail::Kernel::active_'")
    except gdb.error as error:
        raise gdb.GdbError(f"{error} (the program must be running, and Sluice must have debug information)") from error
    if not active:
        raise gdb.GdbError("this thread is not running jobs: select one that is, or name the runtime's variable")
    return active.dereference()


class Stacks(gdb.Command):
    """Print every job, what it waits for, and its stack.
Usage: sluice-stacks [RUNTIME]
RUNTIME is an expression for a Runtime or a Simulation. Without it, it is the one that the selected thread runs."""

    def __init__(self) -> None:
        super().__init__("sluice-stacks", gdb.COMMAND_STACK, gdb.COMPLETE_EXPRESSION)
        self.graft = Graft()
        gdb.unwinder.register_unwinder(None, cast(Any, self.graft), replace=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if "x86-64" not in gdb.selected_inferior().architecture().name():
            raise gdb.GdbError("sluice-stacks reads only x86-64 stacks")
        kernel = find_kernel(argument)
        level = gdb.selected_frame().level()
        for job in jobs(kernel):
            owner = job["family"]["owner"]
            parent = f" (child of {title(owner['job'].referenced_value())})" if owner else ""
            gdb.write(f"{title(job)}{parent} {activity(job, kernel)}\n")
            if job["run"] and job["run"] != kernel["running_"]:
                for depth, line in enumerate(self.graft.frames(int(job["run"]["fiber"]["context"]))):
                    gdb.write(f"    #{depth} {line}\n")
        gdb.execute(f"select-frame {level}")


Stacks()
