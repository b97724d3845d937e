"""An allocator that counts what it has handed out."""

from libc.stdlib cimport free, malloc

cdef size_t total = 0


cdef public void* allocate(size_t size) noexcept nogil:
    global total
    cdef void* memory = malloc(size)
    if memory:
        total += size
    return memory


cdef public void deallocate(void* memory, size_t size) noexcept nogil:
    global total
    total -= size
    free(memory)


def held():
    """The bytes that have been allocated and not given back."""
    return total
