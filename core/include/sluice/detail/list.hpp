// An intrusive, doubly linked list: no step allocates, and an item leaves from anywhere in constant time.
#pragma once

namespace sluice::detail {

// A base class of the items. The tag tells an item's links apart when it can be in two lists.
template <class Tag>
class ListNode {
public:
    ListNode() = default;
    ListNode(const ListNode&) = delete;
    ListNode& operator=(const ListNode&) = delete;

    [[nodiscard]] bool linked() const { return next_ != nullptr; }

    void unlink() {
        previous_->next_ = next_;
        next_->previous_ = previous_;
        next_ = nullptr;
    }

private:
    template <class, class>
    friend class List;

    ListNode* next_ = nullptr;
    ListNode* previous_ = nullptr;
};

template <class Item, class Tag = Item>
class List {
public:
    class Iterator {
    public:
        explicit Iterator(ListNode<Tag>* at) : at_(at) {}
        Item& operator*() const { return *static_cast<Item*>(at_); }
        Iterator& operator++() {
            at_ = at_->next_;
            return *this;
        }
        Iterator& operator--() {
            at_ = at_->previous_;
            return *this;
        }
        bool operator==(const Iterator&) const = default;

    private:
        ListNode<Tag>* at_;
    };

    List() { ends_.next_ = ends_.previous_ = &ends_; }

    [[nodiscard]] bool empty() const { return ends_.next_ == &ends_; }
    [[nodiscard]] bool has_one() const { return !empty() && ends_.next_ == ends_.previous_; }
    [[nodiscard]] Item& front() const { return *static_cast<Item*>(ends_.next_); }
    [[nodiscard]] Item& back() const { return *static_cast<Item*>(ends_.previous_); }
    [[nodiscard]] Iterator begin() const { return Iterator{ends_.next_}; }
    [[nodiscard]] Iterator end() const { return Iterator{&ends_}; }

    void push_back(Item& item) {
        ListNode<Tag>& link = item;
        link.next_ = &ends_;
        link.previous_ = ends_.previous_;
        ends_.previous_->next_ = &link;
        ends_.previous_ = &link;
    }

    Item& pop_front() {
        Item& item = front();
        remove(item);
        return item;
    }

    static void remove(Item& item) { static_cast<ListNode<Tag>&>(item).unlink(); }

private:
    mutable ListNode<Tag> ends_;
};

}  // namespace sluice::detail
