"""A simulated Cortex-M0+: building for it, calling a function on it, and what that takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rulec.errors import MissingToolError, RulecError
from rulec.optional import require
from rulec.render import render
from rulec.runners.runner import execute, find_program

_TOOLS = "arm-none-eabi-"
_FLAGS = "-mcpu=cortex-m0plus -mthumb -Os -ffunction-sections -fdata-sections -Wl,--gc-sections"
BARE = ("-ffreestanding", "-nostdlib")
"""With these, code that needs anything but the compiler's own helpers does not link."""

_PAGE, _STACK, _STACK_BYTES, _RAM = 4096, 0x1F00_0000, 1 << 18, 0x2000_0000
_PAINT = b"\xa5"
_IDLE, _IDLE_LOOP = 0x1E00_0000, bytes.fromhex("0137fde7")
"""Where a call returns to: `adds r7, 1` and a branch back. So r7 tells the time spent there."""
_SLICE = 2048


@dataclass(frozen=True)
class Footprint:
    """What a call of `predict` takes, at -Os."""

    flash: int
    stack: int
    instructions: tuple[int, ...] = field(repr=False)
    """For each row that was timed."""

    def __str__(self) -> str:
        counts = self.instructions
        return (
            f"predict takes {self.flash:,} bytes of flash, {self.stack:,} of stack, and "
            f"{sum(counts) / len(counts):,.0f} instructions ({min(counts):,} to {max(counts):,} "
            f"over {len(counts):,} rows)"
        )


def is_installed() -> bool:
    return bool(find_program(f"{_TOOLS}gcc"))


def simulator() -> Any:
    return require("unicorn")


def build(source: Path, entry: str, flags: Sequence[object] = BARE) -> bytes:
    """The flash that `entry` needs, with it first. The program is left beside `source`."""
    if not is_installed():
        raise MissingToolError(f"needs {_TOOLS}gcc: apt install gcc-arm-none-eabi")
    script, program, image = (source.with_name(entry + each) for each in (".ld", ".elf", ".bin"))
    script.write_bytes(render("drivers/c-fixed/cortex.ld.j2", entry=entry))
    command = [
        f"{_TOOLS}gcc",
        *_FLAGS.split(),
        source,
        *flags,
        "-T",
        script,
        "-lgcc",
        "-o",
        program,
    ]
    execute(command, source.parent, "compiling for Cortex-M0+")
    execute([f"{_TOOLS}objcopy", "-O", "binary", program, image], source.parent, "objcopy")
    return image.read_bytes()


class Chip:
    """Runs an image from `build`. Its flash is read-only, and an unaligned read is a fault."""

    def __init__(self, image: bytes) -> None:
        self._unicorn = unicorn = simulator()
        self._arm, self._free = unicorn.arm_const, _RAM
        self._cpu = cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        cpu.ctl_set_cpu_model(self._arm.UC_CPU_ARM_CORTEX_M0)
        flash = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
        self._load(0, image, flash)
        self._load(_IDLE, _IDLE_LOOP, flash)
        self._load(_STACK, _PAINT * _STACK_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)

    def place(self, content: bytes) -> int:
        """Put `content` in RAM, and give its address."""
        address, unicorn = self._free, self._unicorn
        self._free += _PAGE + self._load(
            address, content, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        )
        return address

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._cpu.mem_read(address, size))

    def call(self, *arguments: int, limit: int) -> int | None:
        """Call the image's function. Gives its instructions, or None if it passed about `limit`."""
        cpu, arm = self._cpu, self._arm
        for place, argument in enumerate(arguments):
            cpu.reg_write(arm.UC_ARM_REG_R0 + place, argument)
        cpu.reg_write(arm.UC_ARM_REG_R7, 0)
        cpu.reg_write(arm.UC_ARM_REG_SP, _STACK + _STACK_BYTES)
        cpu.reg_write(arm.UC_ARM_REG_LR, _IDLE | 1)
        spent = at = 0
        while spent < limit:
            count = max(_SLICE, spent // 4)
            try:
                cpu.emu_start(at | 1, _IDLE - _PAGE, count=count)
            except self._unicorn.UcError as error:
                raise RulecError(f"on the simulated Cortex-M0+ it stopped: {error}") from None
            spent, at = spent + count, cpu.reg_read(arm.UC_ARM_REG_PC)
            if at >= _IDLE:
                return int(spent - 2 * cpu.reg_read(arm.UC_ARM_REG_R7) + (at > _IDLE))
        return None

    @property
    def stack(self) -> int:
        """How far down the stack any call has written."""
        return -(-len(self.read(_STACK, _STACK_BYTES).lstrip(_PAINT)) // 4) * 4

    def _load(self, address: int, content: bytes, rights: int) -> int:
        size = (len(content) // _PAGE + 1) * _PAGE
        self._cpu.mem_map(address, size, rights)
        self._cpu.mem_write(address, content)
        return size
