/* The preloaded object is part of the library, so that no installed file has to be found. */
    .section .rodata
    .globl sluice_preload_begin, sluice_preload_end
    .hidden sluice_preload_begin, sluice_preload_end
sluice_preload_begin:
    .incbin IMAGE
sluice_preload_end:
    .section .note.GNU-stack, "", @progbits
