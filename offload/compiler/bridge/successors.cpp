// Names the declaration that takes the place of a hidden one.
//
// Clang's code generator keeps definitions by linker name, so a successor needs a name of its own,
// and gets it from an ABI tag. Most tags are taken off again when the IR leaves, so that the
// successor has the same stable name and replaces the old code for callers, function pointers and
// vtables that exist already:
//   __t  on a type. Taken off every function and vtable that mentions the type.
//   __f  on a function. Taken off the function, but not off its lambdas and static variables.
//   __v  stays. It marks a type with another layout or a function with another result.
// A variable gets a whole new name, or with __a that of the storage it adopts. One that is named
// like something in a library gets __s.
#include "offload/compiler/bridge/state.h"

#include <clang/AST/DeclFriend.h>
#include <clang/AST/RecordLayout.h>

using namespace tandem;

namespace {
// Takes every tag of a kind off a symbol, or only the first.
std::string without_tags(StringRef symbol, StringRef kind, bool only_first = false) {
  std::string result;
  for (size_t at = 0; (at = symbol.find(kind)) != StringRef::npos;) {
    StringRef before = symbol.take_front(at), stem = before.rtrim("0123456789");
    unsigned length = 0;
    if (!stem.ends_with("B") || before.drop_front(stem.size()).getAsInteger(10, length) ||
        !isDigit(symbol.substr(at + kind.size(), 1).str()[0])) {
      result += symbol.take_front(at + kind.size());
      symbol = symbol.drop_front(at + kind.size());
      continue;
    }
    result += stem.drop_back();
    symbol = symbol.substr(at + length);
    if (only_first)
      break;
  }
  return result + symbol.str();
}

std::string printed(ArrayRef<TemplateArgument> arguments, const Decl *owner) {
  std::string text;
  llvm::raw_string_ostream out(text);
  printTemplateArgumentList(out, arguments, owner->getASTContext().getPrintingPolicy());
  return text;
}

std::string shape_of(Bridge &bridge, QualType type) {
  if (type->isInstantiationDependentType() || type->isUndeducedType() || type->containsErrors())
    return type.getAsString();
  std::string text;
  llvm::raw_string_ostream out(text);
  bridge.mangler->mangleCanonicalTypeName(type.getCanonicalType(), out);
  return without_tags(text, "__t");
}

// A string that changes whenever the type's layout does. A template's layout depends on its
// arguments, so there the string has the members as written, and the addresses of the declarations
// that they use.
std::string shape_of(Bridge &bridge, TagDecl *tag) {
  std::string shape;
  llvm::raw_string_ostream out(shape);
  bool is_template = tag->isTemplated();
  if (auto *record = dyn_cast<CXXRecordDecl>(tag)) {
    for (const CXXBaseSpecifier &base : record->bases())
      out << base.isVirtual() << shape_of(bridge, base.getType());
    if (!is_template)
      out << bridge.ast().getASTRecordLayout(record).getSize().getQuantity() << "/"
          << bridge.ast().getASTRecordLayout(record).getAlignment().getQuantity();
  }
  for (Decl *member : tag->decls()) {
    auto *value = dyn_cast<ValueDecl>(member);
    auto *method = dyn_cast<CXXMethodDecl>(member);
    if (member->isImplicit() && !isa<FieldDecl>(member))
      continue;
    if (auto *constant = dyn_cast<EnumConstantDecl>(member)) {
      out << constant->getName() << "=" << constant->getInitVal() << ";";
    } else if (auto *nested = dyn_cast<TagDecl>(member); nested && nested->isCompleteDefinition()) {
      out << "{" << shape_of(bridge, nested) << "}";
    } else if (is_template && !member->getAsFunction()) {
      member->print(out);
      for (const NamedDecl *used : used_by(bridge, member))
        if (used != outermost(tag) && name_of(used) != name_of(outermost(tag)))
          out << used;
    } else if (isa<FieldDecl>(member) || (method && method->isVirtual())) {
      out << value->getDeclName() << ":" << value->getType().getCanonicalType().getAsString();
      if (!method && !is_template) {
        out << "@" << bridge.ast().getFieldOffset(value);
        // The type has no version tag yet, so a member that refers to the type itself adds no more.
        if (!llvm::is_contained(used_by(bridge, member), outermost(tag)))
          out << shape_of(bridge, value->getType());
      }
    }
  }
  return shape;
}

std::string new_tag(Bridge &bridge, StringRef kind, StringRef identity) {
  return (kind + Twine(bridge.cell) + "x" + Twine(bridge.counts[(kind + identity).str()]++)).str();
}

void add_tag(NamedDecl *declaration, StringRef tag) {
  if (tag.empty())
    return;
  for (Decl *each : declaration->redecls()) {
    SmallVector<StringRef> tags = {tag};
    if (const auto *old = each->getAttr<AbiTagAttr>())
      llvm::copy_if(old->tags(), std::back_inserter(tags),
                    [&](StringRef other) { return !other.starts_with(tag.take_front(3)); });
    auto *attribute = AbiTagAttr::CreateImplicit(each->getASTContext(), tags.data(), tags.size());
    each->dropAttr<AbiTagAttr>();
    each->addAttr(attribute);
  }
}

// The first shape that an identity has gets no tag.
std::string version_tag(Bridge &bridge, StringRef identity, StringRef shape) {
  llvm::StringMap<std::string> &shapes = bridge.versions[identity];
  std::string tag = shapes.empty() ? "" : new_tag(bridge, "__v", identity);
  return shapes.try_emplace(shape, tag).first->second;
}

bool has_defaults(const FunctionDecl *function) {
  return function->getMinRequiredArguments() != function->getNumParams();
}

void name_function(Bridge &bridge, Unit &unit, FunctionDecl *function, const std::string &identity,
                   NamedDecl *before) {
  if (function->isMain() && function->isThisDeclarationADefinition() && !bridge.replaying)
    bridge.defines_main = true;
  // Clang emits a `static` or inline function beside its callers, and those may be in past cells.
  if (function->getPreviousDecl() && function->isUsed(false) && !function->isTemplated())
    function->addAttr(UsedAttr::CreateImplicit(bridge.ast()));
  if (isa<CXXMethodDecl>(function))
    return;
  const FunctionDecl *old = before ? before->getAsFunction() : nullptr;
  unit.keeps_interface = old && unit.predecessor && unit.kind == BRIDGE_FUNCTION &&
                         unit.predecessor->kind == BRIDGE_FUNCTION &&
                         bridge.ast().hasSameType(old->getType(), function->getType()) &&
                         target_of(old) == target_of(function) && !has_defaults(old) &&
                         !has_defaults(function) && old->isExternC() == function->isExternC() &&
                         old->isStatic() == function->isStatic();
  // Clang has given any lambda in a deduced result its name already.
  if (!function->isTemplated() && !function->getPrimaryTemplate() &&
      !function->getReturnType()->isUndeducedType())
    add_tag(function, version_tag(bridge, identity + target_of(function),
                                  shape_of(bridge, function->getReturnType())));
  if (!bridge.hidden_names.contains(name_of(function)) || function->getFirstDecl()->isFromASTFile())
    return;
  add_tag(function, new_tag(bridge, "__f", identity));
  if (!function->isTemplated() && !bridge.mangler->shouldMangleCXXName(function))
    bridge.unmangled[bridge.deferrer->generator->GetMangledName(function)] = function;
}

void set_symbol(VarDecl *variable, const std::string &symbol) {
  for (VarDecl *each : variable->redecls()) {
    each->dropAttr<AsmLabelAttr>();
    each->addAttr(AsmLabelAttr::CreateImplicit(each->getASTContext(), symbol));
  }
}

std::string symbol_of(Bridge &bridge, const VarDecl *variable) {
  return stable_name(bridge.deferrer->generator->GetMangledName(variable), variable);
}

bool can_adopt(Bridge &bridge, const Unit &unit, const VarDecl *variable, const VarDecl *old) {
  return bridge.replaying && !unit.has_lambda && !variable->getTLSKind() &&
         !variable->getType()->isReferenceType() &&
         !(variable->getType().isConstant(bridge.ast()) && variable->hasConstantInitialization()) &&
         shape_of(bridge, variable->getType()) == shape_of(bridge, old->getType());
}

void adopt(Bridge &bridge, VarDecl *variable, const VarDecl *old) {
  set_symbol(variable, symbol_of(bridge, old) + "$" + new_tag(bridge, "__a", name_of(variable)));
  suppress_initializer(variable);
}

void set_new_symbol(Bridge &bridge, VarDecl *variable) {
  std::string name = name_of(variable), symbol = name + "$" + new_tag(bridge, "__v", name);
  std::replace(symbol.begin(), symbol.end(), ':', '_');
  set_symbol(variable, symbol);
}

void succeed_variable(Bridge &bridge, Unit &unit, VarDecl *variable, const VarDecl *old) {
  std::string name = name_of(variable), old_symbol = old ? symbol_of(bridge, old) : "";
  bool has_storage = bridge.generated.contains(old_symbol);
  add_tag(variable, new_tag(bridge, "__f", name));
  if (has_storage && can_adopt(bridge, unit, variable, old)) {
    adopt(bridge, variable, old);
    return;
  }
  set_new_symbol(bridge, variable);
  if (!has_storage)
    return;
  bridge.replacements.push_back({variable, old_symbol, bridge.replaying != nullptr});
  const CXXRecordDecl *record = variable->getType()->getAsCXXRecordDecl();
  unit.was_reset |= bridge.replaying && !variable->getType().isConstant(bridge.ast()) &&
                    !(record && record->isLambda());
}

// Clang emits an unused `static` variable only once a later cell uses it, too late to initialise
// it in order, and never on the device if it is the host that uses it.
void keep_eager(Bridge &bridge, VarDecl *variable) {
  if (is_on_device(variable) || (!bridge.is_device() && !variable->isConstexpr()))
    variable->addAttr(UsedAttr::CreateImplicit(bridge.ast()));
}

// The variable behind structured bindings has no name, so its predecessor is found through theirs.
const DecompositionDecl *predecessor_of(Bridge &bridge, const Unit &unit,
                                        DecompositionDecl *variable) {
  for (NamedDecl *entity : bridge.replaying ? bridge.replaying->entities : unit.entities) {
    auto *binding = dyn_cast_or_null<BindingDecl>(bridge.hidden.lookup(identity_of(entity)));
    const Unit *holder = binding ? bridge.unit_of.lookup(binding->getDecomposedDecl()) : nullptr;
    if (holder && holder->is_hidden && binding->getDecomposedDecl() != variable)
      return cast<DecompositionDecl>(binding->getDecomposedDecl());
  }
  return nullptr;
}

// Each binding to a tuple is a reference variable of its own.
void name_bindings(Bridge &bridge, Unit &unit, DecompositionDecl *variable) {
  const DecompositionDecl *old = predecessor_of(bridge, unit, variable);
  succeed_variable(bridge, unit, variable, old);
  for (auto [index, binding] : llvm::enumerate(variable->bindings()))
    if (VarDecl *reference = binding->getHoldingVar()) {
      keep_eager(bridge, reference);
      if (old && variable->hasAttr<LoaderUninitializedAttr>())
        adopt(bridge, reference, old->bindings()[index]->getHoldingVar());
      else
        set_new_symbol(bridge, reference);
    }
}

void name_variable(Bridge &bridge, Unit &unit, VarDecl *variable, NamedDecl *before) {
  if (takes_library_symbol(bridge, variable))
    set_symbol(variable, name_of(variable) + "$__s");
  if (!variable->isThisDeclarationADefinition())
    return;
  if (variable->isTemplated() || isa<VarTemplateSpecializationDecl>(variable)) {
    if (bridge.hidden_names.contains(name_of(variable)))
      add_tag(variable, new_tag(bridge, "__f", name_of(variable)));
    return;
  }
  keep_eager(bridge, variable);
  if (auto *decomposition = dyn_cast<DecompositionDecl>(variable))
    name_bindings(bridge, unit, decomposition);
  else if (bridge.hidden_names.contains(name_of(variable)))
    succeed_variable(bridge, unit, variable, dyn_cast_or_null<VarDecl>(before));
}

void name_type(Bridge &bridge, Unit &unit, TagDecl *tag, const std::string &identity) {
  bool is_successor = bridge.hidden_names.contains(name_of(tag));
  if (is_successor)
    add_tag(tag, new_tag(bridge, "__t", identity));
  if (!tag->isThisDeclarationADefinition() || name_of(tag).empty())
    return;
  add_tag(tag, version_tag(bridge, identity, shape_of(bridge, tag)));
  each_member(tag, [&](NamedDecl *member) {
    if (isa<FunctionDecl>(member) && is_successor)
      add_tag(member, new_tag(bridge, "__f", identity));
    if (auto *variable = dyn_cast<VarDecl>(member))
      name_variable(bridge, unit, variable, bridge.hidden.lookup(identity_of(variable)));
  });
}
} // namespace

NamedDecl *tandem::pattern_of(NamedDecl *entity) {
  auto *pattern = dyn_cast<TemplateDecl>(entity);
  return pattern && pattern->getTemplatedDecl() ? pattern->getTemplatedDecl() : entity;
}

std::string tandem::identity_of(NamedDecl *entity) {
  std::string identity = name_of(entity);
  if (isa<TagDecl>(pattern_of(entity)))
    identity += " type";
  if (auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(entity))
    identity += QualType(entity->getASTContext().getCanonicalTagType(instance)).getAsString();
  if (auto *instance = dyn_cast<VarTemplateSpecializationDecl>(entity))
    identity += printed(instance->getTemplateArgs().asArray(), entity);
  if (const FunctionDecl *function = entity->getAsFunction()) {
    if (const TemplateArgumentList *arguments = function->getTemplateSpecializationArgs())
      identity += printed(arguments->asArray(), entity);
    if (const auto *pattern = dyn_cast<FunctionTemplateDecl>(entity))
      for (const NamedDecl *parameter : *pattern->getTemplateParameters())
        identity += std::string(" ") + parameter->getDeclKindName();
    identity += function->isTemplated()          ? " template("
                : function->getPrimaryTemplate() ? " <>("
                                                 : "(";
    for (const ParmVarDecl *parameter : function->parameters())
      identity += parameter->getType().getCanonicalType().getUnqualifiedType().getAsString() + ",";
    if (const auto *method = dyn_cast<CXXMethodDecl>(function))
      identity +=
          method->getMethodQualifiers().getAsString() + std::to_string(method->getRefQualifier());
  }
  return identity;
}

std::string tandem::target_of(const FunctionDecl *function) {
  return {function->hasAttr<CUDAGlobalAttr>() ? 'g' : '-',
          function->hasAttr<CUDADeviceAttr>() ? 'd' : '-',
          function->hasAttr<CUDAHostAttr>() ? 'h' : '-'};
}

void tandem::each_member(Decl *declaration, const std::function<void(NamedDecl *)> &visit) {
  auto *named = dyn_cast<NamedDecl>(declaration);
  auto *record = named ? dyn_cast<CXXRecordDecl>(pattern_of(named)) : nullptr;
  if (!record || record->isInjectedClassName())
    return;
  for (Decl *member : record->decls()) {
    if (auto *inner = dyn_cast<NamedDecl>(member); inner && !inner->isImplicit())
      visit(pattern_of(inner));
    auto *befriending = dyn_cast<FriendDecl>(member);
    if (NamedDecl *other = befriending ? befriending->getFriendDecl() : nullptr;
        other && other->getAsFunction() && other->getAsFunction()->doesThisDeclarationHaveABody())
      visit(pattern_of(other));
    each_member(member, visit);
  }
}

void tandem::assign_linker_name(Bridge &bridge, Unit &unit, NamedDecl *entity) {
  std::string identity = identity_of(entity);
  NamedDecl *before = bridge.hidden.lookup(identity), *inner = pattern_of(entity);
  if (before && !unit.predecessor)
    unit.predecessor = bridge.unit_of.lookup(before);
  if (inner->isInvalidDecl() || bridge.instance->getDiagnostics().hasErrorOccurred())
    return;
  if (isa<CXXDeductionGuideDecl>(inner))
    return;
  if (auto *function = dyn_cast<FunctionDecl>(inner))
    name_function(bridge, unit, function, identity, before);
  else if (auto *variable = dyn_cast<VarDecl>(inner))
    name_variable(bridge, unit, variable, before);
  else if (auto *tag = dyn_cast<TagDecl>(inner))
    name_type(bridge, unit, tag, identity);
}

std::string tandem::stable_name(StringRef symbol, const Decl *declaration) {
  symbol.consume_front("\01");
  if (isa_and_nonnull<VarDecl>(declaration) || symbol.starts_with("_ZG") ||
      (symbol.starts_with("_ZZ") && !declaration))
    return symbol.rsplit("$__a").first.str();
  const auto *tags = declaration ? declaration->getCanonicalDecl()->getAttr<AbiTagAttr>() : nullptr;
  if (const auto *function = dyn_cast_or_null<FunctionDecl>(declaration))
    if (const FunctionTemplateDecl *pattern = function->getPrimaryTemplate())
      tags = pattern->getTemplatedDecl()->getAttr<AbiTagAttr>();
  bool has_own = tags ? llvm::any_of(tags->tags(), [](auto tag) { return tag.starts_with("__f"); })
                      : symbol.starts_with("_ZTh") || symbol.starts_with("_ZTv");
  std::string name = without_tags(symbol, "__t");
  return has_own ? without_tags(name, "__f", true) : name;
}

bool tandem::is_on_device(const VarDecl *variable) {
  auto is_written = [](const Attr *attribute) { return attribute && !attribute->isImplicit(); };
  return is_written(variable->getAttr<CUDADeviceAttr>()) ||
         is_written(variable->getAttr<CUDAConstantAttr>());
}

void tandem::suppress_initializer(VarDecl *variable) {
  variable->addAttr(LoaderUninitializedAttr::CreateImplicit(variable->getASTContext()));
  variable->addAttr(NoDestroyAttr::CreateImplicit(variable->getASTContext()));
}
