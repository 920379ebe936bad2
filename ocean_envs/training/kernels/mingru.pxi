@cython.final
cdef class MinGRU(Arena):
    """It reads one layer, and the next reads its states too, through ``recall``."""

    cdef Linear propose, recall
    cdef int size, stride, proposal_stride
    cdef float* before  # on the tape: for each row of a block, its state before the first step
    cdef float* kept  # and for each sample: 0 where an episode begins,
    cdef float* proposals  # its gates and then its candidates,
    cdef float* states  # and its state
    cdef float* carried
    cdef float* to_proposals
    cdef float* to_states

    def __init__(self, Linear propose, Linear recall, int block):
        self.propose, self.recall, self.size = propose, recall, recall.inputs
        self.stride, self.proposal_stride = recall.input_stride, propose.output_stride
        self.carried = self.floats(block * self.stride)
        self.to_states = self.floats(block * self.stride)
        self.to_proposals = self.floats(block * self.proposal_stride)

    cdef reserve(self, Arena tape, size_t slots):
        self.before = tape.floats(slots * self.stride)
        self.states = tape.floats(slots * self.stride)
        self.kept, self.proposals = tape.floats(slots), tape.floats(slots * self.proposal_stride)

    cdef inline const float* _previous(self, Block* block, int slot) noexcept nogil:
        if slot < block.rows:
            return self.before + (block.at + slot) * self.stride
        return self.states + (block.at + slot - block.rows) * self.stride

    cdef void forward(
        self, Block* block, const uint8_t* first, const float* memory, const float* x, float* y
    ) noexcept nogil:
        """Adds the states' share to ``y``."""
        cdef int slot, stride = self.stride, count = padded(block.count, 8)
        cdef float* kept = self.kept + block.at
        cdef float* states = self.states + block.at * stride
        cdef float* proposals = self.proposals + block.at * self.proposal_stride
        memory += block.row * self.size
        copy_rows(self.before + block.at * stride, stride, memory, self.size, block.rows, self.size)
        for slot in range(block.count):
            kept[slot] = not first[block.samples[slot]]
        self.propose.forward(x, proposals, count, False)
        for slot in range(block.count):
            mingru_step(
                states + slot * stride, self._previous(block, slot), kept[slot],
                proposals + slot * self.proposal_stride, self.size,
            )
        clear_padding(states, block.count, stride)
        self.recall.forward(states, y, count, True)

    cdef void backward(
        self, Block* block, const float* x, const float* to_y, float* to_x, bint adding
    ) noexcept nogil:
        """Adds to ``to_x``. ``adding`` says that ``to_states`` holds a gradient already."""
        cdef int slot, stride = self.stride, count = padded(block.count, 8)
        cdef float* to_gates
        self.recall.backward(self.states + block.at * stride, to_y, self.to_states, count, adding)
        memset(self.carried, 0, 4 * block.rows * stride)
        clear_padding(self.to_proposals, block.count, self.proposal_stride)
        for slot in range(block.count - 1, -1, -1):
            to_gates = self.to_proposals + slot * self.proposal_stride
            mingru_step_backward(
                to_gates, to_gates + self.size, self.carried + slot % block.rows * stride,
                self.to_states + slot * stride, self._previous(block, slot),
                self.kept[block.at + slot],
                self.proposals + (block.at + slot) * self.proposal_stride, self.size,
            )
        self.propose.backward(x, self.to_proposals, to_x, count, True)
