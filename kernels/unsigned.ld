/* Leaves the linker's version out of the code objects, and changes nothing else. */
SECTIONS { /DISCARD/ : { *(.comment) } } INSERT AFTER .text;
